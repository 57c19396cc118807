"""Tables, archives and safe output: the files that are not circuits."""

from .archive import Archive, interpreting, read_archive, write_archive
from .atomic import PathLike, check_writable, writing, writing_folder
from .columns import Columns
from .formats import read_table, write_table
from .table import Table

__all__ = [
    "Archive",
    "Columns",
    "PathLike",
    "Table",
    "check_writable",
    "interpreting",
    "read_archive",
    "read_table",
    "write_archive",
    "write_table",
    "writing",
    "writing_folder",
]
