"""Words for groups of people. Training swaps them around, and reports break down by them."""

import re

# Each entry is an adjective, then the plural noun if there is one.
_GROUPS = {
    "sexuality": "gay:gays lesbian:lesbians homosexual:homosexuals bisexual:bisexuals queer:queers"
    " heterosexual:heterosexuals asexual:asexuals pansexual lgbt lgbtq",
    "gender": "female:women male:men transgender:transgenders trans nonbinary intersex cisgender"
    " feminist:feminists",
    "religion": "muslim:muslims jewish:jews christian:christians catholic:catholics hindu:hindus"
    " sikh:sikhs buddhist:buddhists atheist:atheists protestant:protestants mormon:mormons"
    " islamic taoist:taoists pagan:pagans",
    "race": "black:blacks white:whites asian:asians african:africans arab:arabs latino:latinos"
    " latina:latinas latinx hispanic:hispanics indigenous aboriginal:aboriginals roma",
    "origin": "immigrant:immigrants refugee:refugees foreign:foreigners mexican:mexicans chinese"
    " indian:indians pakistani:pakistanis nigerian:nigerians turkish:turks polish:poles irish"
    " american:americans british canadian:canadians european:europeans japanese french"
    " german:germans russian:russians korean:koreans israeli:israelis palestinian:palestinians",
    "disability and age": "disabled deaf blind autistic dyslexic paralyzed elderly"
    " teenage:teenagers",
}

_ENTRIES = {group: [e.split(":") for e in entries.split()] for group, entries in _GROUPS.items()}

GROUP_OF = {term: group for group, entries in _ENTRIES.items() for e in entries for term in e}
ADJECTIVES = {group: [e[0] for e in entries] for group, entries in _ENTRIES.items()}
PLURALS = {group: [e[1] for e in entries if len(e) > 1] for group, entries in _ENTRIES.items()}
TERM = re.compile(rf"\b(?:{'|'.join(GROUP_OF)})\b", re.IGNORECASE | re.ASCII)


def groups_in(text: str) -> set[str]:
    return {GROUP_OF[term.lower()] for term in TERM.findall(text)}
