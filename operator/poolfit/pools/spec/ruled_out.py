"""Why a pool's node class cannot launch a type: no image suits it, or it lacks some hardware."""

from collections.abc import Mapping

from poolfit.instances.types import InstanceType
from poolfit.providers.node_class import IMAGES_FIELD, NodeClass, Objection
from poolfit.scheduling import labels


class ClassFilter:
    """Judges types for one node class."""

    def __init__(self, node_class: NodeClass) -> None:
        self._images, self._needs = node_class.images, node_class.needs
        self._keys = sorted({labels.ARCH, *(r.key for image in self._images for r in image)})
        self._by_labels: dict[tuple[object, ...], str | None] = {}  # images tell few types apart

    def objection(self, instance_type: InstanceType) -> Objection | None:
        if self._images:
            key = (instance_type.measured, *map(instance_type.labels.get, self._keys))
            if key not in self._by_labels:
                self._by_labels[key] = self._lacking_image(instance_type.labels, instance_type.measured)
            if reason := self._by_labels[key]:
                return Objection(reason, is_certain=True)
        doubt = None
        for need, is_met in self._needs.met_by(instance_type) if self._needs else ():
            if is_met is None:
                doubt = doubt or Objection(need, is_certain=False)
            elif not is_met:
                return Objection(need, is_certain=True)
        return doubt

    def _lacking_image(self, given: Mapping[str, str], is_measured: bool) -> str | None:
        # A label that Nodes lack says nothing of their type.
        unmet = [
            [r.key for r in image if not r.allows(given.get(r.key)) and (r.key in given or not is_measured)]
            for image in self._images
        ]
        if not all(unmet):
            return None
        lack = f"{IMAGES_FIELD} has no {given.get(labels.ARCH, 'suitable')} image"
        nearest = min((keys for keys in unmet if labels.ARCH not in keys), key=len, default=None)
        if nearest is None:
            return lack
        return f"{lack} for a type {'with this' if nearest[0] in given else 'without'} {nearest[0]}"
