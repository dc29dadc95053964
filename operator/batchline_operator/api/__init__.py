"""The resources as pydantic models, from which the CRDs are generated."""

GROUP = "batchline.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
