"""The prior that photographers frame an object alike, used only to align training images."""

from collections.abc import Sequence

import numpy as np

from vizbow.constellations.objects.keypoints import IndexedKeypoints
from vizbow.geometry.similarity import Similarity

MAX_OFFSET = 0.15
MAX_LOG_SCALE_ERROR = 0.3
MAX_ANGLE_ERROR = np.radians(20)


def get_photo_frame(image: IndexedKeypoints) -> Similarity:
    """Return the pose of an upright object that fills `image`."""
    return Similarity(image.width / 2, image.height / 2, max(image.width, image.height))


def are_poses_close(first: Similarity, second: Similarity) -> bool:
    """Test whether two poses of one object agree in mirroring, centre, scale and angle."""
    return bool(
        first.mirrored == second.mirrored
        and np.hypot(first.x - second.x, first.y - second.y) < MAX_OFFSET * first.scale
        and abs(np.log(first.scale / second.scale)) < MAX_LOG_SCALE_ERROR
        and np.cos(first.angle - second.angle) > np.cos(MAX_ANGLE_ERROR)
    )


def find_common_framing(
    images: Sequence[IndexedKeypoints], transforms: Sequence[Similarity]
) -> Similarity | None:
    """Return the pose relative to the photo's frame that most instances share, if there is one."""
    poses = [
        get_photo_frame(image).invert().compose(transform)
        for image, transform in zip(images, transforms, strict=True)
    ]
    mode = max(([p for p in poses if are_poses_close(pose, p)] for pose in poses), key=len)
    if len(mode) < max(3, len(poses) / 2):
        return None
    x, y, scale = np.median([(pose.x, pose.y, pose.scale) for pose in mode], axis=0).tolist()
    angle = float(np.angle(sum(np.exp(1j * pose.angle) for pose in mode)))
    return Similarity(x, y, scale, angle, mode[0].mirrored)
