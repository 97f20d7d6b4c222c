"""nodeadm's maxPodsExpression, as far as it is whole-number arithmetic."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

_VARIABLES = ("default_enis", "ips_per_eni", "max_pods")
# On these tokens, CEL's grammar and Python's agree. The bound keeps the tree shallow.
_TOKENS = re.compile(rf"(?:{'|'.join(_VARIABLES)}|[-+*/%()0-9 ]){{1,200}}")


def _quotient(left: int, right: int) -> int:
    """Towards zero, as in CEL."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _quotient,
    ast.Mod: lambda left, right: left - right * _quotient(left, right),
}
_NODES = (ast.BinOp, ast.UnaryOp, ast.USub, ast.Constant, ast.Name, ast.Load, *_OPERATORS)


@dataclass(frozen=True, slots=True)
class PodsFormula:
    """A pod count from a type's network limits. Make one with `parse_formula`."""

    text: str
    tree: ast.expr = field(compare=False, repr=False)

    def __call__(self, default_enis: int, ips_per_eni: int, max_pods: int) -> int:
        """`max_pods` is the usual count, which nodeadm also uses when the result is no pod count."""
        variables = dict(zip(_VARIABLES, (default_enis, ips_per_eni, max_pods), strict=True))
        try:
            pods = _evaluate(self.tree, variables)
        except ArithmeticError:
            return max_pods
        return pods if 0 < pods < 2**31 else max_pods


def parse_formula(text: str) -> PodsFormula:
    text = " ".join(text.split())
    try:
        tree = ast.parse(text, mode="eval").body if _TOKENS.fullmatch(text) else None
    except SyntaxError:
        tree = None
    if tree is None or not all(map(_is_arithmetic, ast.walk(tree))):
        raise ValueError(f"must be arithmetic on whole numbers and {', '.join(_VARIABLES)}")
    return PodsFormula(text, tree)


def _is_arithmetic(node: ast.AST) -> bool:
    return node.id in _VARIABLES if isinstance(node, ast.Name) else isinstance(node, _NODES)


def _evaluate(node: ast.expr, variables: Mapping[str, int]) -> int:
    match node:
        case ast.BinOp(left, sign, right):
            value = _OPERATORS[type(sign)](_evaluate(left, variables), _evaluate(right, variables))
        case ast.UnaryOp(_, operand):
            value = -_evaluate(operand, variables)
        case ast.Name(name):
            value = variables[name]
        case _:
            value = ast.literal_eval(node)
    if not -(2**63) <= value < 2**63:
        raise OverflowError
    return value
