import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from prefect import Flow
from prefect.client.schemas.actions import ArtifactCreate
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from prefect.client.schemas.sorting import ArtifactSort
from prefect.settings import get_current_settings
from prefect.states import Completed, Running

from nutgraf import flows
from nutgraf.flows.nightly import nightly
from nutgraf.flows.run_history import FLOW_NAMES

TEXT = "A landslide buried the only railway line into the valley of Quorn on Tuesday."
ARTICLE = {"article_id": "landslide", "published": "2020-01-15", "text": TEXT}


def create_run_with_artifact(client, flow_name, state, text):
    run_id = client.create_flow_run(Flow(lambda: None, name=flow_name), state=state).id
    client.create_artifact(ArtifactCreate(type="markdown", data=text, flow_run_id=run_id))
    return str(run_id)


def test_flow_names_lists_every_flow():
    source = "".join(path.read_text() for path in Path(flows.__file__).parent.glob("*.py"))
    assert set(re.findall(r'@\w*flow\((?:name=)?"([\w-]+)"', source)) == set(FLOW_NAMES)


def test_forget_deletes_artifacts_of_deleted_run_but_not_of_other_flows(
    client, cli, jsonl, tmp_path
):
    def list_quoting_run_ids():
        artifacts = client.read_artifacts(sort=ArtifactSort.CREATED_DESC)
        return [
            str(artifact.flow_run_id) for artifact in artifacts if "Quorn" in str(artifact.data)
        ]

    store = str(tmp_path / "store")
    nightly(str(jsonl([ARTICLE])), store, settings={"method": "quick"})
    [run_id] = list_quoting_run_ids()
    client.delete_flow_run(run_id)
    other_run_id = create_run_with_artifact(client, "my-nutgraf-report", Completed(), TEXT)
    assert "Prefect artifacts deleted: 1." in cli("forget", "landslide", "--store", store).stderr
    assert list_quoting_run_ids() == [other_run_id]


def test_nightly_prunes_only_old_finished_runs_of_nutgraf(client, jsonl, tmp_path):
    def create_run(flow_name, state, age_days):
        run_id = create_run_with_artifact(client, flow_name, state, "Old text.")
        # Update the database directly, because the API ignores client-supplied timestamps.
        with closing(sqlite3.connect(get_current_settings().home / "prefect.db", 60)) as database:
            database.execute(
                "UPDATE flow_run SET expected_start_time = ?1, end_time = ?1 WHERE id = ?2",
                (f"{datetime.now(UTC) - timedelta(age_days):%Y-%m-%d %H:%M:%S.%f}", run_id),
            )
            database.commit()
        return run_id

    old_run_id = create_run("nutgraf-nightly", Completed(), 91)
    expected_ids = {
        create_run("nutgraf-nightly", Completed(), 89),
        create_run("nutgraf-backfill", Running(), 91),
        create_run("my-nutgraf-report", Completed(), 91),
    }
    nightly(
        str(jsonl([{"text": "A storm closed the port."}])),
        str(tmp_path / "store"),
        settings={"method": "quick"},
    )
    run_filter = FlowRunFilter(id={"any_": [old_run_id, *expected_ids]})
    assert {
        str(run.id) for run in client.read_flow_runs(flow_run_filter=run_filter)
    } == expected_ids
    artifacts = client.read_artifacts(
        artifact_filter=ArtifactFilter(flow_run_id={"any_": [old_run_id, *expected_ids]})
    )
    assert {str(artifact.flow_run_id) for artifact in artifacts} == expected_ids
