"""scikit-learn's metadata routing, which says whether a pipeline or a search hands `sample_weight` on."""

from __future__ import annotations

from typing import Any, TypeVar

Self = TypeVar("Self", bound="RoutesMetadata")

# scikit-learn's value for a request that stays as it is.
UNCHANGED = "$UNCHANGED$"


class RoutesMetadata:
    # scikit-learn's `clone` copies the attribute of this name.
    _metadata_request: Any
    _routed_metadata: tuple[str, ...] = ("sample_weight",)

    def get_metadata_routing(self) -> Any:
        """Which metadata `fit` and `score` ask for."""
        import copy

        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in self.__dict__:
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for name in self._routed_metadata:
            request.fit.add_request(param=name, alias=None)
            request.score.add_request(param=name, alias=None)
        return request

    def set_fit_request(self: Self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Whether `fit` takes routed weights, or the name that they are routed by."""
        return self._request("fit", sample_weight=sample_weight)

    def set_score_request(self: Self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Whether `score` takes routed weights, or the name that they are routed by."""
        return self._request("score", sample_weight=sample_weight)

    def _request(self: Self, method: str, **aliases: bool | str | None) -> Self:
        import sklearn

        if not sklearn.get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing: call sklearn.set_config(enable_metadata_routing=True)"
            )
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if alias != UNCHANGED:
                getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request
        return self
