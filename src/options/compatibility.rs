//! Settings that imitate the interface of another solver.

/// The solver whose command line and responses the program provides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interface {
    #[default]
    Sathorn,
    Z3,
    Eldarica,
    Golem,
}

impl Interface {
    /// The version reported as Z3's. Clients parse it up to the first space.
    pub const Z3_VERSION: &str = concat!("4.13.4 - Sathorn ", env!("CARGO_PKG_VERSION"));

    /// Returns the response to `(get-info :version)`.
    pub(crate) fn get_version(self) -> &'static str {
        if self == Interface::Z3 { Self::Z3_VERSION } else { env!("CARGO_PKG_VERSION") }
    }

    /// Returns whether every script is read as Horn clauses, whatever its logic.
    pub(crate) fn is_horn_only(self) -> bool {
        matches!(self, Interface::Eldarica | Interface::Golem)
    }
}

/// The output format of a derivation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProofFormat {
    #[default]
    Z3,
    /// The format of `eld -cex`.
    EldaricaProlog,
    /// The format of `eld -scex`.
    EldaricaSmtLib,
    Golem,
}

/// Settings that only the command lines of other solvers select.
#[derive(Clone, Debug, Default)]
pub struct Compatibility {
    pub interface: Interface,
    pub proof_format: ProofFormat,
    /// Z3's `KEY=VALUE` arguments, for the external solver of a non-Horn script.
    pub solver_parameters: Vec<(String, String)>,
    /// Whether statistics go to standard output at exit, as with Z3's `-st`.
    pub prints_final_statistics: bool,
}
