import os
from dataclasses import dataclass
from pathlib import Path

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


class SlowShout(Shout):
    """The same, as if it needed a model. Each process that works on it leaves a file."""

    name = "slow-shout"
    is_costly = True

    def perturb(self, example, random, job):
        Path(f"worked-{os.environ.get('RANK')}").touch()
        return super().perturb(example, random, job)


QUIZ = TaskInfo(form=Form.SPAN, source="our wiki", licence="ours", citation="", splits={"dev": Split(1, ("quiz.csv",))})
