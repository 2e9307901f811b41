"""Lines such as `Action 1:` and `Rewards` between the blocks. They count as empty, but must agree with the layout."""

import re

from mdpplan.formats.source import Source

_OPENING = r"(?=transition|action|reward|matri|end\b|[TPR]\W|[TPR]$)"
LABEL = rf"(?im)^[^\w\n#]*+{_OPENING}[^\d\n#]{{1,60}}+(\d{{1,6}})?+[^\w\n#.]*+(#.*)?$"


def may_hold_labels(text: str) -> bool:
    """Far quicker than the pattern."""
    return any(letter in text for letter in "dprtDPRT")


class Labels:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.first_reward = 0  # its line
        self.last_action: int | None = None

    def taken_out_of(self, text: str, first_line: int) -> str:
        if not may_hold_labels(text):
            return text
        line, counted_to = first_line, 0
        for label in re.finditer(LABEL, text):
            line, counted_to = line + text.count("\n", counted_to, label.start()), label.start()
            if re.search(r"(?i)state\W*\d", label[0]):
                self.source.fault(line, "found a block for a state, expected one for each action")
            elif re.search(r"(?i)reward|^\W*R\b", label[0]):
                self.first_reward = self.first_reward or line
            elif label[1]:
                if self.last_action not in (None, int(label[1]) - 1):
                    self.source.fault(line, f"found action {label[1]} after {self.last_action}: put them in order")
                self.last_action = int(label[1])
        return re.sub(LABEL, "", text)

    def check_rewards_follow(self, last_transition_line: int) -> None:
        if 0 < self.first_reward < last_transition_line:
            self.source.fail(self.first_reward, "found the rewards before the last matrix, expected them at the end")
