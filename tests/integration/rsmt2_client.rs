//! The rsmt2 crate as a client, configured as for Z3.

use rsmt2::parse::{IdentParser, ModelParser};
use rsmt2::{Logic, SmtConf, SmtRes, Solver};

use crate::support::SATHORN_PATH;

#[derive(Clone, Copy)]
struct StringParser;

impl IdentParser<String, String, &str> for StringParser {
    fn parse_ident(self, input: &str) -> SmtRes<String> {
        Ok(input.into())
    }

    fn parse_type(self, input: &str) -> SmtRes<String> {
        Ok(input.into())
    }
}

impl ModelParser<String, String, String, &str> for StringParser {
    fn parse_value(
        self,
        input: &str,
        _: &String,
        _: &[(String, String)],
        _: &String,
    ) -> SmtRes<String> {
        Ok(input.into())
    }
}

fn spawn_solver(checks_success: bool) -> SmtRes<Solver<StringParser>> {
    let mut configuration = SmtConf::z3(SATHORN_PATH);
    configuration.models();
    if checks_success {
        configuration.check_success();
    }
    configuration.spawn(StringParser)
}

#[test]
fn solves_horn_clauses_with_scopes_and_assumptions() -> SmtRes<()> {
    for checks_success in [false, true] {
        let mut solver = spawn_solver(checks_success)?;
        solver.set_custom_logic("HORN")?;
        solver.declare_fun("Inv", ["Int"], "Bool")?;
        solver.declare_const("on", "Bool")?;
        solver.assert("(Inv 0)")?;
        solver.assert("(forall ((x Int)) (=> (and (Inv x) (< x 10)) (Inv (+ x 2))))")?;
        solver.push(1)?;
        solver.assert("(not (and on (Inv 8)))")?;
        assert!(!solver.check_sat_assuming(["on"])?);
        solver.pop(1)?;
        assert!(solver.check_sat_assuming(["on"])?);
        let model = solver.get_model::<String, String, String>()?;
        assert_eq!((model[0].0.as_str(), model[0].1.len()), ("Inv", 1));
        assert_eq!((model[1].0.as_str(), model[1].3.as_str()), ("on", "true"));
    }
    Ok(())
}

#[test]
fn solves_non_horn_formulas_with_assumptions() -> SmtRes<()> {
    for checks_success in [false, true] {
        let mut solver = spawn_solver(checks_success)?;
        solver.set_logic(Logic::QF_LIA)?;
        solver.declare_const("n", "Int")?;
        solver.assert("(= (* 3 n) 21)")?;
        solver.declare_const("negative", "Bool")?;
        solver.assert("(=> negative (< n 0))")?;
        assert!(!solver.check_sat_assuming(["negative"])?);
        assert!(solver.check_sat()?);
        let model = solver.get_model::<String, String, String>()?;
        assert!(model.iter().any(|(name, _, _, value)| name == "n" && value == "7"), "{model:?}");
    }
    Ok(())
}
