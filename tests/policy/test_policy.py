import pytest

from hushwire import Moderator, Policy

RUDE, KIND = "What a stupid, worthless moron you are.", "Thank you for the quick review."


def under(moderator, **rules):
    return moderator.with_policy(Policy.model_validate(rules))


def test_nothing_is_removed_until_the_operator_says_so(moderator):
    assert moderator.check(RUDE).action == "review"
    verdict = under(moderator, remove={"insult": 0.3}).check(RUDE)
    assert (verdict.action, verdict.reason) == ("remove", "insult >= 0.3")


def test_a_label_can_be_switched_off_while_the_others_keep_their_thresholds(moderator):
    verdict = under(moderator, review={"toxic": "off"}).check(RUDE)
    assert verdict.flagged and "toxic" not in verdict.labels
    assert not under(moderator, review=dict.fromkeys(moderator.labels, "off")).check(RUDE).flagged


@pytest.mark.parametrize(
    "written",
    [
        "join zorblax",
        "JOIN Zorblax",
        "join,\nz0rbl4x",
        "join z o r b l a x",
        "joinzorblax",
        "join! zorblaaax",
    ],
)
def test_a_blocked_phrase_with_a_new_word_is_found_through_disguises(moderator, written):
    text = f"Please {written} today"
    verdict = under(moderator, block=["Join Zorblax"]).check(text)
    assert (verdict.action, verdict.reason) == ("review", 'blocked phrase "Join Zorblax"')
    assert [text[start:end] for start, end in verdict.spans] == [written]


@pytest.mark.parametrize(
    ("phrase", "found", "not_found"),
    [
        ("cat", "my Cat.", "concatenate the category"),
        ("8812", "code 8812", "code 8813 or 88120"),
        ("плохое слово", "Это ПЛОХОЕ слово", "Это доброе слово"),
        ("坏人", "他是坏人吗", "他是好人吗"),
        ("🍍🍕", "🍍 🍕", "🍕🍍"),
        ("Scunthorpe", "in scunthorpe", "in Grimsby"),
    ],
)
def test_a_phrase_matches_whole_words_in_any_script(moderator, phrase, found, not_found):
    verdicts = under(moderator, block=[phrase], block_action="remove").check_all([found, not_found])
    assert [verdict.action for verdict in verdicts] == ["remove", "allow"]


def test_a_phrase_never_runs_from_one_comment_into_the_next(moderator):
    verdicts = under(moderator, block=["green tea"]).check_all(["I like green", "tea", "green", ""])
    assert not any(verdict.flagged for verdict in verdicts)


def test_an_allowed_phrase_masks_only_its_own_words(moderator):
    band, both = "I saw Stupid Idiot live.", "I saw Stupid Idiot live, you worthless moron."
    lenient = under(moderator, allow=["stupid idiot"])
    assert moderator.check(band).flagged and not lenient.check(band).flagged
    assert [both[start:end] for start, end in lenient.check(both).spans] == ["worthless moron"]


def test_a_community_overrides_some_rules_and_inherits_the_rest(moderator):
    communities = {
        "kids": {"remove": {"toxic": 0.5}, "block": ["darn"]},
        "pub": {"allow": ["heck"]},
    }
    judge = under(moderator, block=["heck"], communities=communities)
    names = [None, "kids", "pub", "unheard of"]
    for text, actions in [
        (RUDE, ["review", "remove", "review", "review"]),
        ("The darn printer is slow.", ["allow", "review", "allow", "allow"]),
        ("It took a heck of a time.", ["review", "review", "allow", "review"]),
    ]:
        assert [verdict.action for verdict in judge.check_all([text] * 4, names)] == actions


@pytest.mark.parametrize(
    "text",
    [
        "Спасибо, теперь всё работает.",
        "この記事はとても役に立ちました。",
        "Ich habe den Absatz gestern noch einmal geprüft und ergänzt.",
        "Merci beaucoup pour votre aide, je vais corriger cette erreur demain.",
        "Gracias por revisar el artículo, mañana añadiré las fuentes que faltan.",
    ],
)
def test_another_language_is_unreadable_and_reviewed_only_on_request(moderator, text):
    verdict = moderator.check(text)
    assert verdict.unreadable and not verdict.flagged
    strict = under(moderator, unreadable="review").check(text)
    assert (strict.action, strict.reason, strict.spans) == ("review", "unreadable", [])


@pytest.mark.parametrize("text", [KIND, "", "🎉🎉", "42", "Ask Vaidyanathan about the Ständchen."])
def test_english_and_wordless_comments_are_readable(moderator, text):
    assert not moderator.check(text).unreadable


@pytest.mark.parametrize(
    ("markup", "quote", "hidden"),
    [
        ("html", "<blockquote>{}</blockquote>", "mo<i></i>&#114;on"),
        ("markdown", "> {}\n\n", "mo[r](http://example.org)on"),
    ],
)
def test_markup_hides_nothing_and_a_quotation_is_never_removed(markup, quote, hidden):
    judge = Moderator.load(text_format=markup, policy={"remove": {"toxic": 0.5}})
    own = f"{quote.format(KIND)}You are a {hidden}."
    verdict = judge.check(own)
    assert verdict.action == "remove"
    assert [own[start:end] for start, end in verdict.spans] == [hidden]
    quoting = judge.check(quote.format(RUDE) + "Reported.")
    assert quoting.action == "review" and quoting.reason.startswith("bullying >= ")


def test_the_digest_follows_the_rules_and_not_their_order():
    digest = Policy(review={"toxic": 0.6, "threat": 0.2}).digest
    assert digest == Policy(review={"threat": 0.2, "toxic": 0.6}).digest != Policy().digest
