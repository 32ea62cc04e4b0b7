"""OpenCV, with a plain message where it cannot load. Nothing here opens a window, so any build serves."""

from detect_eval.errors import InputError

try:
    import cv2
except ImportError as error:
    raise InputError(
        f"Drawing needs OpenCV, which did not load: {error}. On a machine without a display, run "
        "`pip uninstall -y opencv-python && pip install --force-reinstall --no-deps opencv-python-headless`, "
        "or install its libraries (on Debian and Ubuntu, `apt-get install libgl1 libglib2.0-0`)."
    ) from None

__all__ = ["cv2"]
