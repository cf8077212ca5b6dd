"""The source, store and settings of served flows.

They are read from the environment of `serve` or of a worker. Flow parameters are unsuitable because
Prefect records and displays them, and a source URL may contain a token.
"""

import json
import os
from typing import Self

from pydantic import NonNegativeInt, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from nutgraf.config import merge_overrides, read_overrides
from nutgraf.errors import SettingsError
from nutgraf.sources.options import InputOptions

_ENVIRONMENT_PREFIX = "NUTGRAF_"


class DeploymentSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_ENVIRONMENT_PREFIX, env_ignore_empty=True)

    source: SecretStr
    store: str
    config: str | None = None
    settings: dict[str, object] = {}
    columns: dict[str, str] = {}
    day_order: str | None = None
    encoding: str | None = None
    gc_days: NonNegativeInt = 14
    workers: PositiveInt | None = None
    ray_address: str | None = None

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            # Pydantic's message quotes the input, which includes the secret source.
            causes = (
                f"{_ENVIRONMENT_PREFIX}{str(details['loc'][0]).upper()}: {details['msg']}."
                for details in error.errors()
            )
            raise SettingsError(f"Invalid worker environment: {' '.join(causes)}") from None
        except ValueError:
            raise SettingsError(
                "NUTGRAF_SETTINGS and NUTGRAF_COLUMNS must be valid JSON."
            ) from None

    def export_to_environment(self) -> None:
        """Set the environment variables that pass these settings to child processes."""
        for name, value in (self.model_dump() | {"source": self.source.get_secret_value()}).items():
            text = value if isinstance(value, str) else json.dumps(value)
            os.environ[f"{_ENVIRONMENT_PREFIX}{name.upper()}"] = "" if value is None else text

    def build_overrides(self, **form_values: object) -> dict[str, object]:
        """Return the overrides of the store's settings; `form_values` take precedence."""
        base_overrides = merge_overrides(read_overrides(self.config), self.settings)
        return merge_overrides(base_overrides, read_overrides(None, **form_values))

    def build_input_options(self) -> InputOptions:
        return InputOptions.from_arguments(self.columns, self.day_order, self.encoding)
