# Nutgraf's flows on Prefect work pools, as an alternative to `nutgraf serve`. See docs/operating.md.
#
#   prefect work-pool create nutgraf-cpu --type process
#   prefect work-pool create nutgraf-gpu --type process
#   prefect --no-prompt deploy --all --prefect-file deployments/prefect.yaml
#   prefect worker start --pool nutgraf-cpu
#   nutgraf generate-worker nutgraf-generate/gpu
#   nutgraf monitor
#
# Set the source and the store in the CPU workers' environment (NUTGRAF_SOURCE and
# NUTGRAF_STORE), not here: Prefect records and displays everything in this file.

name: nutgraf
pull: []  # the workers have Nutgraf installed

deployments:
  - name: nightly
    entrypoint: nutgraf.flows.schedule.scheduled
    work_pool: &cpu
      name: nutgraf-cpu
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC  # of the cron expression; edition dates use the store's time zone
        active: true

  - name: adhoc
    entrypoint: nutgraf.flows.forms.adhoc
    work_pool: *cpu

  - name: ask
    entrypoint: nutgraf.flows.forms.ask
    work_pool: *cpu

  - name: backfill
    entrypoint: nutgraf.flows.forms.backfill
    work_pool: *cpu

  # CPU workers with NUTGRAF_GENERATE_DEPLOYMENT=nutgraf-generate/gpu submit the generate stage here.
  - name: gpu
    entrypoint: nutgraf.flows.generate.generate
    work_pool:
      name: nutgraf-gpu
      work_queue_name: generate
