//! The object that `--json` prints for a check. `docs/exploring.md` describes its fields.

use std::collections::BTreeMap;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use super::{Definition, Parameter, Step, Trace};

/// The result of one check, in serializable form.
#[derive(Default)]
pub struct JsonReport {
    /// `None` if the report contains fact counts instead.
    pub verdict: Option<&'static str>,
    /// The reason for an `unknown` verdict or a missing witness.
    pub reason: Option<String>,
    pub model: Option<Vec<Definition>>,
    pub trace: Option<Trace>,
    /// The name and fact count of each predicate.
    pub fact_counts: Option<Vec<(String, String)>>,
    pub statistics: BTreeMap<&'static str, u64>,
}

impl JsonReport {
    /// Returns the report as single-line JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every map key in `JsonReport` is a string")
    }
}

impl Serialize for JsonReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let model =
            self.model.as_ref().map(|model| Vec::from_iter(model.iter().map(serialize_definition)));
        let counts =
            self.fact_counts.as_ref().map(|counts| OrderedObject(|| counts.iter().cloned()));
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("verdict", &self.verdict)?;
        object.serialize_entry("reason", &self.reason)?;
        object.serialize_entry("model", &model)?;
        object.serialize_entry("trace", &self.trace.as_ref().map(Trace::steps))?;
        object.serialize_entry("loop", &self.trace.as_ref().and_then(Trace::loop_start))?;
        object.serialize_entry("counts", &counts)?;
        object.serialize_entry("statistics", &self.statistics)?;
        object.end()
    }
}

fn serialize_definition(Definition { predicate, parameters, formula }: &Definition) -> Value {
    let serialize_parameter =
        |Parameter { name, sort }: &Parameter| json!({"name": name, "sort": sort});
    let parameters: Value = parameters.iter().map(serialize_parameter).collect();
    json!({"predicate": predicate, "parameters": parameters, "formula": formula})
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("label", &self.label())?;
        object.serialize_entry("line", &self.line())?;
        object.serialize_entry("premises", self.premises())?;
        object.serialize_entry("predicate", &self.predicate())?;
        object.serialize_entry("arguments", &OrderedObject(|| self.arguments()))?;
        object.serialize_entry("inputs", &OrderedObject(|| self.inputs()))?;
        object.end()
    }
}

/// Serializes the key-value pairs that `F` returns as a JSON object, preserving their order.
struct OrderedObject<F>(F);

impl<F: Fn() -> I, I: Iterator<Item = (T, T)>, T: Serialize> Serialize for OrderedObject<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0())
    }
}
