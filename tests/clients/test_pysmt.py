"""Runs Sathorn through pySMT's generic SMT-LIB solver interface, with Z3's options."""

import os
import unittest
from typing import Any

from pysmt import logics
from pysmt import shortcuts as smt
from pysmt.smtlib.solver import SmtLibSolver
from pysmt.typing import BOOL, BV8, INT, FunctionType


def start_solver(logic: object) -> Any:
    return SmtLibSolver([os.environ["SATHORN"], "-in", "-smt2"], smt.get_env(), logic)


class PySmtTest(unittest.TestCase):
    def test_solves_horn_clauses_in_scopes(self) -> None:
        x, inv = smt.Symbol("x", INT), smt.Symbol("Inv", FunctionType(BOOL, [INT]))
        step = smt.Implies(smt.And(inv(x), x < 10), inv(x + 2))
        for logic in ("HORN", logics.AUFLIA):
            with self.subTest(logic=logic), start_solver(logic) as session:
                session.add_assertion(inv(smt.Int(0)))
                session.add_assertion(smt.ForAll([x], step))
                self.assertFalse(session.is_sat(smt.Not(inv(smt.Int(8)))))
                self.assertTrue(session.is_sat(smt.ForAll([x], smt.Implies(inv(x), x <= 10))))
                self.assertTrue(session.get_value(inv(smt.Int(4))).is_true())

    def test_returns_integer_values(self) -> None:
        a, b = smt.Symbol("a", INT), smt.Symbol("b", INT)
        with start_solver(logics.QF_LIA) as session:
            session.add_assertion(smt.And(smt.Equals(a + b, smt.Int(7)), smt.Equals(a - b, smt.Int(11))))
            self.assertFalse(session.is_sat(b > 0))
            self.assertTrue(session.solve())
            self.assertEqual(session.get_py_values([a, b]), {a: 9, b: -2})

    def test_returns_bit_vector_values(self) -> None:
        v = smt.Symbol("v", BV8)
        with start_solver(logics.QF_BV) as session:
            self.assertTrue(session.is_sat(smt.Equals(v * 3, smt.BV(1, 8))))
            self.assertEqual(session.get_py_value(v), 171)
