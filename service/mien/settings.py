"""The server's settings. Each is also a `MIEN_*` environment variable."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, conint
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
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_bytes: PositiveInt = 50_000_000
    max_frame_bytes: PositiveInt = 16_000_000
    max_held_bytes: PositiveInt = 250_000_000
    max_video_bytes: PositiveInt = 10_000_000_000
    max_batch: PositiveInt = 256
    max_faces: PositiveInt = 4096
    max_requests: PositiveInt | None = None
    max_streams: PositiveInt = 128
    large_workers: PositiveInt | None = None

    upload_seconds: PositiveFloat = 120
    idle_seconds: PositiveFloat = 300
    drain_seconds: NonNegativeInt = 0

    @property
    def keys(self) -> list[str]:
        return _listed(self.api_keys.get_secret_value())

    @property
    def origins(self) -> list[str]:
        """As browsers write them."""
        return [origin.lower().rstrip("/") for origin in _listed(self.allowed_origins)]

    @property
    def most_frame_bytes(self) -> int:
        return min(self.max_frame_bytes, self.max_bytes)


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
