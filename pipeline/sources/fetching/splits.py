"""Which files of a folder or an archive are for training, which for validation and which for testing."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from posixpath import commonpath, relpath

from hanying.pipeline.config.data import Role
from hanying.pipeline.sources.fetching.located import LocatedFile
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.tags import TAG

ROLE_WORD = re.compile(
    r"(?P<train>(?<![a-z])train(?:ing)?(?:set)?(?![a-z])|训练集)"
    r"|(?P<valid>(?<![a-z])(?:news)?(?:dev|val|valid|validation)(?:set)?(?![a-z])|验证集|开发集)"
    r"|(?P<test>(?<![a-z])(?:news|dev)?(?:test|tst)(?:set)?(?![a-z])|测试集)",
    re.IGNORECASE,
)
NO_FURTHER_WORD = re.compile(r"(?:[\W\d_]|(?<![a-z])(?:of|data|set)(?![a-z]))*", re.IGNORECASE)


def paths_within(files: Sequence[LocatedFile], names: Sequence[str]) -> list[str]:
    """What the source's own name and the folders above it say is no reason to split it."""
    if len(files) == 1 and files[0].standing == "named":
        return [name.removeprefix(files[0].name).lstrip("/") for name in names]
    folder = commonpath(PurePosixPath(file.name).parent for file in files)
    return [relpath(name, folder) for name in names]


def role_named(path: str) -> tuple[Role | None, bool]:
    """The role in the innermost name that has one, and whether that name says nothing else, as `dev.zh` does."""
    for name in reversed(FileName(path).stem.split("/")):
        if words := list(ROLE_WORD.finditer(name)):
            role: Role = "train" if any(word["train"] for word in words) else "valid" if words[-1]["valid"] else "test"
            return role, bool(NO_FURTHER_WORD.fullmatch(TAG.sub(" ", ROLE_WORD.sub(" ", name))))
    return None, False


def roles_of(paths: Sequence[str]) -> list[Role]:
    """A word is a role beside a `train` file, or beside a single corpus. Among many pages, `test.po` is not."""
    named = [role_named(path) for path in paths]
    has_train = any(role == "train" for role, _ in named)
    has_one_corpus = sum(not is_plain for _, is_plain in named) == 1
    return [role if role and (has_train or (is_plain and has_one_corpus)) else "train" for role, is_plain in named]
