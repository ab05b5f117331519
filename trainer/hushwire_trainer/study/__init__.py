"""The paper's 37 models: fitting them, cross-validating them and reporting on them."""
