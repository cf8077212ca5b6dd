"""`nutgraf fetch-models`."""

import click

from nutgraf.cli.options import add_settings_options, print_message


@click.command(epilog="Example: nutgraf fetch-models --method brief")
@add_settings_options
def fetch_models(config: str | None, **options: object) -> None:
    """Download models in advance, for offline use.

    Without options, download every model that the methods and metrics use (about 3.2 GB). With
    options, download only the models needed to summarize with those settings.

    Models are saved in ~/.cache/nutgraf and ~/.cache/huggingface: copy both to the offline machine.
    XDG_CACHE_HOME overrides ~/.cache, and HF_HOME overrides the second directory.
    """
    from nutgraf.config import PRESETS, Settings, read_overrides
    from nutgraf.evaluation.fetching import get_metric_model_loaders, get_model_loaders

    if overrides := read_overrides(config, **options):
        loaders = get_model_loaders(Settings.from_overrides(overrides))
    else:
        presets = (Settings.from_overrides({"method": method}) for method in PRESETS)
        loaders = {
            name: load_model
            for settings in presets
            for name, load_model in get_model_loaders(settings).items()
        }
        loaders |= get_metric_model_loaders()
    for name, load_model in loaders.items():
        print_message(f"Fetching and loading {name}")
        load_model()
    print_message("Done." if loaders else "These settings need no model.")
