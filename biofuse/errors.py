"""Everything that biofuse raises on purpose."""


class BiofuseError(Exception):
    """The base of our errors. Its message is one line, fit to show to a user."""


class InputError(BiofuseError):
    """An argument, pattern, folder or table cannot be used as given."""


class GalleryError(BiofuseError):
    """A gallery cannot be opened, read or written."""


class MatcherError(BiofuseError):
    """A matcher cannot be found or started, or is not the one that made the templates."""


class SampleError(BiofuseError):
    """One sample gives no template: a failure to enroll or to acquire. Other samples go on."""
