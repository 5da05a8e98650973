"""The gallery as programs and the command line use it. Each job's methods have a file."""

from biofuse.gallery.copying import Copying, restore
from biofuse.gallery.enrolling import Enrolling
from biofuse.gallery.searching import Searching

__all__ = ["Gallery", "restore"]


class Gallery(Enrolling, Searching, Copying):
    """One gallery file. Threads may share it, and it sees other processes' changes at once.

    With `create`, a file that does not exist is made when it is first needed.
    Matchers start on first use; in a process forked after that, it raises an error.

    With the address of a Dask `scheduler`, its workers extract the samples, and hold and search
    the gallery's index until the gallery is closed.

    `key` opens an encrypted gallery, and encrypts a new one. By default it is `BIOFUSE_KEY`.
    `records`, `review`, `audit` and `tokens` are the gallery's registry. `examine` shows and
    compares samples.
    """
