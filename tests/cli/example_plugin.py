from dataclasses import dataclass

from mrcbench.attacks.attack import Attack, Validity
from mrcbench.attacks.edits import Change, Edit
from mrcbench.data.examples import Form
from mrcbench.data.tasks import Split, TaskInfo


@dataclass(frozen=True)
class Shout(Attack):
    """Puts the question in capitals."""

    name = "shout"
    validity = Validity.SAFE

    def perturb(self, example, random, job):
        return [Change((Edit("question", 0, len(example.question), example.question.upper()),))]


QUIZ = TaskInfo(form=Form.SPAN, source="our wiki", licence="ours", citation="", splits={"dev": Split(1, ("quiz.csv",))})
