//! The table of SMT-LIB commands, with the name, kind and category of each.

/// Identifies a command. Command names are reserved only in head position, so `push` can name a
/// predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    Apply,
    Assert,
    CheckSat,
    CheckSatAssuming,
    CheckSatUsing,
    DeclareConst,
    DeclareDatatype,
    DeclareDatatypes,
    DeclareFun,
    DeclareRel,
    DeclareSort,
    DeclareVar,
    DefineConst,
    DefineFun,
    DefineFunRec,
    DefineFunsRec,
    DefineSort,
    Echo,
    Eval,
    Exit,
    GetAssertions,
    GetInfo,
    GetModel,
    GetOption,
    GetProof,
    GetTrace,
    GetUnsatAssumptions,
    GetUnsatCore,
    GetValue,
    Pop,
    Push,
    Query,
    CheckCtl,
    Reset,
    ResetAssertions,
    Rule,
    SetInfo,
    SetLogic,
    SetOption,
    Simplify,
    /// A command that is not parsed, and is forwarded to the external solver in a non-Horn script.
    Passthrough,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandCategory {
    Declaration,
    Assertion,
    Check,
    /// Queries the result of the last check.
    ResultQuery,
    /// Opens or closes scopes.
    Scoping,
    /// Sets an option, or queries state that does not depend on a check.
    Other,
}

impl CommandCategory {
    /// Returns whether commands of this category control the session. They are parsed even after a
    /// resource limit has expired.
    pub fn is_control(self) -> bool {
        matches!(self, CommandCategory::Scoping | CommandCategory::Other)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandInfo {
    pub name: &'static str,
    pub kind: CommandKind,
    pub category: CommandCategory,
}

const COMMAND_TABLE: &[CommandInfo] = {
    use CommandCategory::*;
    use CommandKind::*;
    const fn make_command_info(
        name: &'static str,
        kind: CommandKind,
        category: CommandCategory,
    ) -> CommandInfo {
        CommandInfo { name, kind, category }
    }
    &[
        make_command_info("assert", Assert, Assertion),
        make_command_info("declare-fun", DeclareFun, Declaration),
        make_command_info("declare-const", DeclareConst, Declaration),
        make_command_info("declare-datatype", DeclareDatatype, Declaration),
        make_command_info("declare-datatypes", DeclareDatatypes, Declaration),
        make_command_info("define-const", DefineConst, Declaration),
        make_command_info("define-fun", DefineFun, Declaration),
        make_command_info("define-sort", DefineSort, Declaration),
        make_command_info("declare-rel", DeclareRel, Declaration),
        make_command_info("declare-var", DeclareVar, Declaration),
        make_command_info("rule", Rule, Assertion),
        make_command_info("query", Query, Check),
        make_command_info("check-ctl", CheckCtl, Check),
        make_command_info("check-sat", CheckSat, Check),
        make_command_info("check-sat-assuming", CheckSatAssuming, Check),
        make_command_info("check-sat-using", CheckSatUsing, Check),
        make_command_info("get-model", GetModel, ResultQuery),
        make_command_info("get-proof", GetProof, ResultQuery),
        make_command_info("get-trace", GetTrace, ResultQuery),
        make_command_info("get-unsat-assumptions", GetUnsatAssumptions, ResultQuery),
        make_command_info("get-unsat-core", GetUnsatCore, ResultQuery),
        make_command_info("get-value", GetValue, ResultQuery),
        make_command_info("pop", Pop, Scoping),
        make_command_info("push", Push, Scoping),
        make_command_info("reset", Reset, Scoping),
        make_command_info("reset-assertions", ResetAssertions, Scoping),
        make_command_info("echo", Echo, Other),
        make_command_info("exit", Exit, Other),
        make_command_info("get-assertions", GetAssertions, Other),
        make_command_info("get-info", GetInfo, Other),
        make_command_info("get-option", GetOption, Other),
        make_command_info("set-info", SetInfo, Other),
        make_command_info("set-logic", SetLogic, Other),
        make_command_info("set-option", SetOption, Other),
        make_command_info("declare-sort", DeclareSort, Declaration),
        make_command_info("declare-sort-parameter", Passthrough, Declaration),
        make_command_info("define-fun-rec", DefineFunRec, Declaration),
        make_command_info("define-funs-rec", DefineFunsRec, Declaration),
        make_command_info("assert-soft", Passthrough, Assertion),
        make_command_info("maximize", Passthrough, Assertion),
        make_command_info("minimize", Passthrough, Assertion),
        make_command_info("apply", Apply, ResultQuery),
        make_command_info("eval", Eval, ResultQuery),
        make_command_info("get-assignment", Passthrough, ResultQuery),
        make_command_info("get-objectives", Passthrough, ResultQuery),
        make_command_info("simplify", Simplify, ResultQuery),
    ]
};

impl CommandInfo {
    pub(super) const UNKNOWN_GET_COMMAND: CommandInfo = CommandInfo {
        name: "get-",
        kind: CommandKind::Passthrough,
        category: CommandCategory::Other,
    };

    /// Returns the command called `name`, if there is one.
    pub fn from_name(name: &str) -> Option<CommandInfo> {
        COMMAND_TABLE.iter().find(|command_info| command_info.name == name).copied()
    }

    /// Returns the command with the smallest edit distance to `name`, if that is a plausible typo.
    pub fn find_closest_match(name: &str) -> Option<CommandInfo> {
        let candidates = COMMAND_TABLE
            .iter()
            .filter(|command_info| command_info.name.len().abs_diff(name.len()) <= 2);
        let distances = candidates
            .map(|command_info| (strsim::osa_distance(name, command_info.name), *command_info));
        let (distance, command_info) = distances.min_by_key(|&(distance, _)| distance)?;
        (distance <= name.len().min(6) / 3).then_some(command_info)
    }

    /// Returns whether the command belongs to Z3's fixedpoint dialect (`rule` and `query`).
    pub fn is_fixedpoint_command(self) -> bool {
        use CommandKind::{DeclareRel, DeclareVar, Query, Rule};
        matches!(self.kind, DeclareRel | DeclareVar | Rule | Query)
    }

    /// Returns whether the command can be forwarded verbatim: it has the same semantics in every
    /// SMT solver, and cannot invoke that solver's Horn engine.
    pub fn is_forwardable(self) -> bool {
        use CommandKind::{Apply, CheckCtl, CheckSatUsing, GetTrace, Simplify};
        let is_handled_internally =
            matches!(self.kind, Apply | CheckCtl | CheckSatUsing | GetTrace | Simplify);
        !self.category.is_control() && !self.is_fixedpoint_command() && !is_handled_internally
    }
}
