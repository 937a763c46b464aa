"""Hugging Face datasets: hf://OWNER/DATASET[/CONFIG][@REVISION].

`datasets` says which files make up each split at one commit. Hanying's own readers then read them, because the text
loaders of `datasets` change quotes and words such as `NA`.
"""

import logging
import os
import re
from dataclasses import replace

from hanying.pipeline.config.data import Role, Source
from hanying.pipeline.errors import HanyingError, NotFetchedError, suggest
from hanying.pipeline.sources.fetching.copies import fetch_url, remembered
from hanying.pipeline.sources.fetching.located import Located
from hanying.pipeline.sources.fetching.web import DownloadError, refusal, retried
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.store import Store

log = logging.getLogger(__name__)

ADDRESS = re.compile(r"(?:datasets/)?(?P<repo>[\w.-]+/[\w.-]+)(?:/(?P<config>[^/@]+))?/?(?:@(?P<revision>.+))?")
COMMIT = re.compile(r"[0-9a-f]{40}")
SPLITS: dict[Role, tuple[str, ...]] = {"train": ("train",), "valid": ("validation", "valid", "dev"), "test": ("test",)}
TIMEOUT_SECONDS = 20

os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def fetch_dataset(source: Source, role: Role, store: Store, offline: bool) -> Located:
    """The split for `role`. A corpus brings its validation and test splits along."""
    address = ADDRESS.fullmatch(source.path.partition("://")[2])
    if not address:
        raise HanyingError(f"{source.path} needs the form hf://OWNER/DATASET[/CONFIG], as in hf://wmt/wmt19/zh-en.")
    repo, config = address["repo"], address["config"]
    name = "/".join(filter(None, ["hf:/", repo, config]))
    commit = source.revision or address["revision"] or "main"
    if not COMMIT.fullmatch(revision := commit):
        commit = remembered([name, revision], lambda: retried(lambda: _commit_of(repo, revision)), store, offline)

    def list_splits(offline: bool) -> dict[str, list[str]]:
        return remembered(
            [name, commit, "files"], lambda: retried(lambda: _files_by_split(repo, config, commit)), store, offline
        )

    try:
        splits = list_splits(offline=True)  # a commit's files never change
    except NotFetchedError:
        splits = list_splits(offline)

    def locate(split: str) -> Located:
        from huggingface_hub import hf_hub_url
        from huggingface_hub.utils import build_hf_headers

        headers = {key: value for key, value in build_hf_headers().items() if key.lower() == "authorization"}
        urls = (hf_hub_url(repo, file, repo_type="dataset", revision=commit) for file in splits[split])
        files = tuple(fetch_url(url, store, offline, immutable=True, headers=headers) for url in urls)
        return Located(FileName(f"{repo}.tsv").title, f"{name}@{commit} ({split})", files)

    def own_split(role: Role) -> str | None:
        return next((split for split in SPLITS[role] if split in splits), None)

    split = source.split or own_split(role) or (next(iter(splits)) if len(splits) == 1 else role)
    if split not in splits:
        raise HanyingError(f"{name} has no split {split}. Set the source's `split`. {suggest(split, splits)}")
    if role != "train" or split != "train":
        return locate(split)
    held_out = {str(other): locate(own) for other in SPLITS if other != "train" and (own := own_split(other))}
    return replace(locate(split), held_out=held_out)


def _commit_of(repo: str, revision: str) -> str:
    from huggingface_hub import HfApi

    try:
        return str(HfApi().dataset_info(repo, revision=revision, timeout=TIMEOUT_SECONDS).sha)
    except Exception as error:  # the Hub's client passes on those of its HTTP library, which differs by version
        raise _explained(error, repo, revision) from None


def _files_by_split(repo: str, config: str | None, commit: str) -> dict[str, list[str]]:
    import datasets

    log.info("download: %s is pinned to commit %s", repo, commit)
    try:
        builder = datasets.load_dataset_builder(repo, config, revision=commit)
    except (ValueError, RuntimeError) as error:
        reason = str(error).partition("\nExample")[0].replace("\n", " ")[:400]
        raise HanyingError(f"Cannot use hf://{repo}: {reason}. A config goes last, as in hf://{repo}/zh-en.") from None
    except Exception as error:
        raise _explained(error, repo, commit) from None
    splits = {
        str(split): [file.partition(f"@{commit}/")[2] for file in files]
        for split, files in (builder.config.data_files or {}).items()
    }
    if not splits or not all(files and all(files) for files in splits.values()):  # it fell back on a copy of its own
        raise DownloadError(f"Cannot list the files of hf://{repo} at commit {commit}.", may_pass=True)
    return splits


def _explained(error: Exception, repo: str, revision: str) -> DownloadError:
    response = getattr(error, "response", None)
    if getattr(response, "status_code", None) in (401, 403, 404) or isinstance(error, FileNotFoundError):
        return DownloadError(
            f"The Hub has no dataset {repo} at revision {revision}. If it is private or gated, set HF_TOKEN."
        )
    if response is not None:
        return refusal(f"hf://{repo}", response.status_code, response.headers)
    return DownloadError(
        f"Cannot reach the Hub for {repo} ({type(error).__name__}). HF_ENDPOINT can name a mirror.", may_pass=True
    )
