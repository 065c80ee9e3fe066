"""The server's settings. Each is also a `MIEN_*` environment variable."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat, PositiveInt, SecretStr, conint
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MIEN_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: conint(ge=0, le=65535) = 8000  # type: ignore[valid-type]
    workers: PositiveInt | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    models: Path | None = None
    disable: str = ""
    api_keys: SecretStr = SecretStr("")
    allowed_origins: str = ""

    max_bytes: PositiveInt = 50_000_000
    max_batch: PositiveInt = 256
    max_requests: PositiveInt | None = None
    max_streams: PositiveInt = 128
    upload_seconds: PositiveFloat = 120
