"""Hugging Face's libraries, kept off the network and out of the user's own cache."""

import atexit
import os
import shutil
import tempfile

HOME = tempfile.mkdtemp(prefix="caseforge-hf-")
atexit.register(shutil.rmtree, HOME, ignore_errors=True)
os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HOME=HOME, CROISSANT_CACHE=HOME)

# They read those variables as they are imported.
import datasets  # noqa: E402
import huggingface_hub  # noqa: E402
import mlcroissant  # noqa: E402

__all__ = ["datasets", "huggingface_hub", "load_dataset", "mlcroissant"]

# Another test may have imported them first.
datasets.config.HF_HUB_OFFLINE = huggingface_hub.constants.HF_HUB_OFFLINE = True


def load_dataset(*args, **options):
    return datasets.load_dataset(*args, cache_dir=HOME, **options)
