"""The fields of a card: what each asks of the author, and which documents have a place for it."""

from difflib import get_close_matches

_MODEL_CARD = {
    "description": "What the model does, in a sentence or two.",
    "owner": "The team or person who answers for the model.",
    "contact": "Where to send questions.",
    "version": "The model's version.",
    "date": "When the model was trained.",
    "training_approach": "How it was trained and tuned, with any fairness constraints.",
    "license": "The terms on which it may be used.",
    "citation": "Papers or other documents about it.",
    "intended_use": "The decisions that it is meant to support.",
    "intended_users": "Who is meant to use it.",
    "out_of_scope": "What it must not be used for.",
    "factors": "Groups and conditions in which it may behave differently.",
    "metrics": "Why these metrics and this threshold suit its use.",
    "evaluation_data": "Where the test data came from, why it was chosen and how it was prepared.",
    "training_data": "Where the training data came from and how it was prepared.",
    "ethical_considerations": "Sensitive data, possible harms, and what is done about them.",
    "caveats": "Remaining concerns, and recommendations.",
}

PROMPTS = _MODEL_CARD | {
    "provider": "The organisation that provides the system.",
    "integration": "The outside hardware, software and AI systems that it works with.",
    "software": "The software and firmware that it needs in service, and how they are updated.",
    "delivery": "The forms in which it is supplied: embedded, as a download, as an API.",
    "hardware": "The hardware that it is meant to run on.",
    "host_product": "Where to find pictures of any product that it is part of.",
    "interface": "The interface that a deployer is given.",
    "instructions": "The deployer's instructions for use, or where to find them.",
    "third_party": "Tools, data and pre-trained parts from others, and how they were changed.",
    "design": "Why it was designed so: its assumptions, what it optimises, and the trade-offs made.",
    "architecture": "How its components work together, and the computing used to build it.",
    "human_oversight": "How people oversee it, read its outputs and overrule it.",
    "planned_changes": "Changes that are planned in advance, and how they will be controlled.",
    "cybersecurity": "How the model and its data are protected.",
    "risk_management": "The risk management system, or where it is described.",
    "standards": "The harmonised standards applied, or the solutions used in their place.",
    "conformity_declaration": "Where to find the EU declaration of conformity.",
    "monitoring": "What is watched in service, how often, and what happens when a limit is crossed.",
    "validator": "Who validated it, and how they are independent of its developers.",
    "materiality": "What depends on the model, and the risk that it carries.",
    "governance": "Roles, its entry in the model inventory, and how changes are approved.",
    "conclusion": "The validator's opinion, with any conditions of use.",
    "decisions": "The decisions that the meeting is asked to take, as a list.",
    "history": "Its versions, as a list of {version, date, author, change}.",
    "sign_off": "Who signs, as a list of {role, name, date}.",
}

_NEEDED = {
    "eu_annex_iv": """description owner provider version intended_use integration software delivery hardware
        host_product interface instructions training_approach third_party design architecture training_data
        human_oversight planned_changes evaluation_data cybersecurity out_of_scope caveats ethical_considerations
        metrics risk_management standards conformity_declaration monitoring history sign_off""",
    "validation": """conclusion description owner version validator intended_use out_of_scope materiality design
        training_approach third_party training_data evaluation_data metrics ethical_considerations monitoring caveats
        governance history sign_off""",
    "review": "description owner version intended_use out_of_scope decisions",
    "monitoring": "intended_use owner version monitoring conclusion sign_off",
    "summary": "owner version intended_use out_of_scope",
}

_SURELY_A_TYPO = 0.85


def needed_by(template: str) -> list[str]:
    """The fields that a document has a place for. A user's own document is taken to be a model card."""
    if template in _NEEDED:
        return _NEEDED[template].split()
    return list(_MODEL_CARD)


def near_miss(name: str) -> str | None:
    """The known field that a name is surely a misspelling of."""
    close = get_close_matches(str(name).lower(), PROMPTS, 1, _SURELY_A_TYPO)
    if close and name not in PROMPTS:
        return close[0]
    return None
