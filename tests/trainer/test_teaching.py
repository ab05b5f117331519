import numpy as np
import pytest

from hushwire_trainer.data.examples import Examples
from hushwire_trainer.recipe import Teacher

transformers = pytest.importorskip("transformers", reason="needs the teach extra")
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "you", "numpty", "friend"]


def test_a_teacher_learns_labels_the_other_rows_and_resumes(tmp_path, capsys):
    from hushwire_trainer.teaching.teach import fine_tuned, to_label

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(WORDS), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path)
    transformers.BertTokenizer({word: n for n, word in enumerate(WORDS)}).save_pretrained(tmp_path)
    texts = ["you numpty", "you friend"] * 200 + ["numpty you you", "friend " * 99]
    targets = np.float32([[1], [0]] * 200 + [[np.nan]] * 2)
    rows = Examples(texts, ("bullying",), targets, np.ones(len(texts), np.float32))
    settings = Teacher(model=str(tmp_path), labels=["bullying"], epochs=4, learning_rate=0.01)

    assert to_label(settings, rows, 0) == ["numpty you you"]
    first, again = (fine_tuned(settings, rows, 0, tmp_path / "lessons.csv") for _ in range(2))
    rude, kind = scores = first(texts[:2])["bullying"]
    assert rude > 0.8 and kind < 0.2
    np.testing.assert_array_equal(again(texts[:2])["bullying"], scores)
    assert capsys.readouterr().err.count("Teacher: step") == 1
