"""What a recipe can say about a network. Importing this does not start TensorFlow."""

from typing import Literal, get_args

from pydantic import Field

from hushwire.schema import Schema

PaperEncoder = Literal["cnn", "lstm", "gru", "bilstm", "bigru", "cnn_bilstm", "attention_bilstm"]
PAPER_ENCODERS: tuple[PaperEncoder, ...] = get_args(PaperEncoder)


class NetworkSettings(Schema):
    """The defaults are the paper's."""

    encoder: Literal[PaperEncoder, "bigru_max"]
    units: int | None = Field(None, gt=0)
    """Filters, or units in each direction. By default 64, and 100 in the LSTM of `cnn_bilstm`."""
    hidden: int = Field(50, gt=0)
    dropout: float = Field(0.25, ge=0, lt=1)
    output: Literal["softmax", "sigmoid"] = "softmax"
    """Two outputs for each label, as in the paper, or one. Either way the model gives log-odds."""
    epochs: int = Field(5, gt=0)
    batch_size: int = Field(64, gt=0)
    learning_rate: float = Field(1e-3, gt=0)
    vector_dropout: float = Field(0, ge=0, lt=1)
    """Dropout on the word vectors, drawn once for each distinct word of a batch."""
    decay: bool = False
    """Whether the learning rate falls to zero along a cosine."""
    averaging: float = Field(0, ge=0, lt=1)
    """Momentum of a moving average of the weights, which becomes the model. Zero is none."""
