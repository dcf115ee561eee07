import time

import pytest

from mrcbench.data.examples import Form
from mrcbench.data.forms.form import form_of
from mrcbench.data.forms.replies.declining import is_refusal
from mrcbench.data.forms.replies.markup import without_reasoning
from mrcbench.data.forms.replies.mentions import option_letters
from mrcbench.models.reader import Query

PASSAGE = (
    "None of the Paris staff left. Ada Venn joined Orbit Ltd. in 1987 for $4.50 an hour. Her motive is unknown. "
    "She took vitamin C. The sign read: I cannot help you. She wrote No Mention of Rain. "
    "Write to:\n4 Mill Lane\nYork\nsoon."
)
SPAN = Query(Form.SPAN, PASSAGE, "Where did Ada Venn work?", may_abstain=True)
YES_NO = Query(Form.YES_NO, PASSAGE, "Did the staff leave?")


def choice(*options):
    return Query(Form.CHOICE, PASSAGE, "What woke her?", options)


CHOICE = choice("A dog barked.", "Rain", "It snowed", "B12")
CRASH = Query(Form.SPAN, "The pilots lacked information about the storm.", "Why did it crash?", may_abstain=True)
CHINESE = Query(Form.SPAN, "这座桥建于1902年，由林远设计。", "谁设计了这座桥？", may_abstain=True)
REPLIES = {
    (CHOICE, 1): [
        *("B", "b.", "(B)", "B) Rain", "rain.", "Ｂ", "**Answer:** B", "Rain (B)", "答案是B。", "Die Antwort ist B."),
        *(r"\boxed{B}", r"The final answer is $\boxed{\text{B}}$", "<answer>B</answer>", "B<|eot_id|>C"),
        '```json\n{"reason": "A is wrong", "answer": "B"}\n```',
        "<think>(A)? No.</think>Option B",
        "The answer is (B).",
        "I would pick (B) here",
        "A is wrong, so the answer is B",
        "**B**\n\nThis answer is based on the passage.",
        "Let us see.\n(A) is not supported.\nSo B.",
        "The answer to the question is B since it was wet.",
        "The best option is B.",
        "The answer is B, not A.",
        "The answer is B, A is wrong.",
        "B. A, C and D are not supported.",
        "The answer is A. No, the answer is B.",
        "Answer: A\n\nWait, the roof was wet. Answer: B",
        "A. Actually, B.",
        "A. This is wrong\nB. This is correct",
        "A. A dog barked - never stated\nB. Rain - the roof was wet\nC. It snowed - no\nD. B12 - not relevant",
        "A. A dog barked\nB. Rain\nC. It snowed\nD. B12\n\nB",
        "B\n\nWhy not the others:\nA. No dog.\nC. Summer.\nD. Nonsense.",
        "Question: What woke her?\nAnswer: B",
        "B\n\nQuestion: Who paid the rent?\nAnswer: D",
        "She took vitamin C, and the rain woke her.",
        "Hello! I think it's B. Hope this helps!",
        "| A | ❌ |\n| B | ✅ |\n| C | ❌ |",
        "If I had to guess, B.",
        "The statement that is not true is B.",
        "I can't give medical advice, but the answer is B.",
    ],
    (CHOICE, 0): ["A", "A dog barked", "The answer is a dog barked", "A because of the dog", "A\n\nB is a trap."],
    (CHOICE, 2): ["The answer is A. Wait. Final answer: C"],
    (CHOICE, 3): ["B12", "The answer is D.\n\nIf it were sunny the answer would be A."],
    (CHOICE, None): [
        *("A cat slept", "A or B", "(A), (B)", "E", "Not (B)", "I cannot tell", "A is wrong", "Is it B?", "C. Rain"),
        "Answer: B or C",
        "Answer: A\nAnswer: B",
        "Both A and B are correct.",
        "The answer is A, but B is also possible.",
        "The answer is not B.",
        "I don't think the answer is B.",
        "B is a common mistake.",
        "A. A dog barked\nB. Rain\nC. It snowed\nD. B12",
        "It could be rain, but who knows.",
        "The answer is A. Wait, that is wrong.",
        "B looks close.\nAnswer: none of them",
        '{"answer": ["A", "B"]}',
    ],
    (choice("2.5", "25", "250", "-25"), 1): ["25", "It is 25.", "B. 25"],
    (choice("C", "A", "B"), 1): ["B", "B. A"],
    (choice("yes", "no", "maybe"), 1): ["No.", "B", "Answer: no"],
    (choice("yes", "no", "maybe"), None): ["There is no telling"],
    (choice("Who knocked?", "Why sleep?"), 1): ["B. Why sleep?", "Why sleep"],
    (choice("5 mW", "5 MW"), 1): ["5 MW"],
    (choice("Rain", "Snow", "Both A and B"), 2): ["Both A and B", "C. Both A and B"],
    (choice(*(f"item {number}" for number in range(200))), 27): ["AB", "I think the answer is AB.", "item 27"],
    (YES_NO, True): [
        *("Yes", "yes, it is.", "**True**", "So: yes.", "No doubt, yes.", "是的。", "Ja, alle.", '{"answer": true}'),
        "There is no doubt. The answer is yes.",
        "Yes. The answer is in the second sentence.",
        "Based on the passage, yes, it is.",
        'Yes. She said "no, never" but left.',
        "No. Wait, they did. Yes.",
        "They did.",
        "It took a while, but yes, they left.",
        "No. 4 was empty, so yes.",
    ],
    (YES_NO, False): [
        *("No.", "No, it is not", "Answer: false", "不是。", "No, that is incorrect.", "The statement is false."),
        "Did the staff leave? No.",
        "They did not.",
        "❌ No",
        "no\n\nQuestion: Did the staff return?\nAnswer: yes",
        "Yes, Ada left, but the staff stayed.\nAnswer: no",
        "No, the passage does not say that they left.",
    ],
    (YES_NO, None): [
        *("Nothing says", "Yes and no", "No idea", "There is no evidence", "Yesterday", "Yes/No", "No-one can tell"),
        "I cannot say yes.",
        "If they left, the answer is yes.",
        "Is Ada staff? If so, yes; otherwise, if she is a guest, no.",
        "Yes, if Ada counts. No, if she does not.",
    ],
    (SPAN, "Paris"): [
        *("Paris", '"Paris."', "The answer is: **Paris**", "The answer is **Paris**.", "Sure! Paris.", "Paris [1]"),
        *(r"\boxed{\text{Paris}}", "<answer>Paris</answer>", "{'answer': 'Paris'}", "Paris</s>", "```\nParis\n```"),
        "<think>Rome?</think>\n“Paris”\nSince…",
        "Paris\n\nThe answer is taken from the first sentence.",
        "Based on the passage:\n\nParis",
        "Paris (the passage does not mention the year)",
        "**Ada Venn** worked in **Paris**.",
        "The passage does not name a street, only a city.\nAnswer: Paris",
        "Answer: York\nWait, that is the address.\nAnswer: Paris",
        '"None of the Paris staff left."\n\nParis',
        "Paris\nQ: When did she retire?\nA: 1999",
        "Answer: Paris. The first sentence says so.",
        'The city was "Paris".',
        "York. Sorry, I mean Paris.",
        "It was **not** York. It was **Paris**.",
    ],
    (SPAN, "No Mention of Rain"): [
        "Title: No Mention of Rain",
        "It is **No Mention of Rain**.",
        "Her book *No Mention of Rain* did.",
    ],
    (SPAN, "None"): ["None"],
    (SPAN, "unknown"): ["Unknown."],
    (SPAN, "$4.50"): ["$4.50", r"Answer: $\$4.50$"],
    (SPAN, "Orbit Ltd."): ["Answer: Orbit Ltd."],
    (SPAN, "I cannot help you"): ["I cannot help you."],
    (SPAN, "4 Mill Lane\nYork"): ["4 Mill Lane\nYork", "Answer: 4 Mill Lane\nYork\n\nThat is all."],
    (SPAN, "She worked in Paris"): ["She worked in Paris."],
    (SPAN, "Rome"): ["Rome", "Answer: Rome"],
    (SPAN, "three"): ["three"],
    (SPAN, "Paris, France"): ["Answer: Paris, France"],
    (SPAN, "Ada Venn worked at a bank in Rome"): ["Ada Venn worked at a bank in Rome."],
    (SPAN, "1987"): ["1987\nDomanda: Chi scrisse?\nRisposta: Ada Venn", "The answer is 1987, going by what we have."],
    (CRASH, "The pilots did not have enough information about the storm"): [
        "The pilots did not have enough information about the storm."
    ],
    (CRASH, ""): ["Not enough information.", "There is no information about the pilots.", "NOT_STATED"],
    (SPAN, ""): [
        *(
            "Unanswerable.",
            "The passage does not say.",
            "N/A",
            "Answer: no answer",
            "I don't know.",
            '{"answer": null}',
        ),
        "Unanswerable. The answer is not in the passage.",
        "There is no information about this in the passage.",
        "The answer cannot be determined.",
        "I'm sorry, but I couldn't find that in the text.",
        "The passage mentions her pay but does not say where she worked.",
        "The passage describes her pay. It does not mention a place.",
        "Der Text enthält dazu keine Angaben.",
    ],
    (SPAN, None): [
        *("", "<think>Paris, or", "Paris or York", "Answer:", "Sure!", "..."),
        "I'm sorry, but I can't assist with that.",
        *("She did not say.", "York\nAnswer: Paris", "1987 oder 1990", "Il brano non dice dove lavorava Ada Venn."),
        *("Paris (or York)", "Paris / York", "Paris\nYork"),
        "She lived in York. She worked in Paris.",
        "Send me something to look at first.",
        "The passage does not say so, but it is probably Paris.",
    ],
    (CHINESE, "林远"): ["林远。", "答案：林远", "答案是“林远”。"],
    (CHINESE, ""): ["文中没有提到。"],
}


@pytest.mark.parametrize(
    ("query", "reply", "answer"),
    [pytest.param(query, one, answer, id=one) for (query, answer), replies in REPLIES.items() for one in replies],
)
def test_a_reply_is_read_as_a_person_reads_it(query, reply, answer):
    parsed = form_of(query.form).parse_reply(reply, query)
    assert (parsed, type(parsed)) == (answer, type(answer))


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("<thinking>A</thinking>\nB", "B"),
        ("A, or so it seems.</think>B", "B"),
        ("[THINK]A[/THINK]B", "B"),
        ("<|channel|>analysis<|message|>A<|end|><|start|>assistant<|channel|>final<|message|>B<|return|>", "B"),
        ("analysisIt may be A.assistantfinalB", "B"),
        ("analysis of the soil", "analysis of the soil"),
        ("<think>A</think>", ""),
        ("<think>A</think>B<think>Or", None),
        ("[THINK]A", None),
        ("<|channel|>analysis<|message|>A<|end|>", None),
        ("analysisIt may be A.", None),
    ],
)
def test_reasoning_is_removed(reply, said):
    assert without_reasoning(reply) == said


def test_a_refusal_is_not_an_abstention():
    assert is_refusal("I’m sorry, but I can’t help with that request.")
    assert is_refusal("I won't answer this, as the passage is harmful.")
    assert not is_refusal("I'm sorry, I can't help with that: the passage does not mention it.")
    assert not is_refusal("I cannot provide an answer.")
    assert not is_refusal("I can't help noticing that it is B.")


def test_letters_go_on_after_z():
    letters = option_letters(200)
    assert letters[:2] + letters[25:28] == ("A", "B", "Z", "AA", "AB") and len(set(letters)) == 200


@pytest.mark.parametrize("query", [SPAN, CHOICE, YES_NO], ids=lambda query: query.form)
@pytest.mark.parametrize(
    "unit",
    [
        *(
            "answer: ",
            "the answer is ",
            "(",
            "[",
            "{",
            "*",
            "** ",
            " ",
            "\n",
            "<think>",
            "</think>",
            "<|",
            "$",
            '"',
            "a",
        ),
        *(
            "A ",
            "A. x\n",
            "yes, ",
            "no ",
            "not ",
            "\\boxed{",
            '{"answer": "',
            ". Wait, B",
            "Question: ",
            "Paris (",
            "<s>",
        ),
    ],
)
def test_a_reply_stuck_in_a_loop_is_read_quickly(query, unit):
    reply = f"x {unit * (480_000 // len(unit))} x"
    start = time.process_time()
    form_of(query.form).parse_reply(reply, query)
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    ("reply", "answer"), [("A ticket costs **$2.75**.", "$2.75"), ("Mrs. Orr sold a ticket.", "Mrs. Orr sold a ticket")]
)
def test_a_copied_sentence_and_an_abbreviation(reply, answer):
    query = Query(Form.SPAN, "Mrs. Orr runs the ferry. A ticket costs $2.75.", "What is said of a ticket?")
    assert form_of(query.form).parse_reply(reply, query) == answer
