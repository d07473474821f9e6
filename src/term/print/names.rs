//! Finds the declared names that are ambiguous in a witness without a sort annotation.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::term::{Sort, TermStore};

/// The equivalent names of [`Op::BvToNat`](crate::term::Op::BvToNat), in order of preference.
pub const BV_TO_NAT_NAMES: [&str; 3] = ["bv2nat", "ubv_to_int", "bv2int"];

pub(super) struct DeclaredNames<'a> {
    /// Names for which the argument sorts do not determine the result sort.
    pub ambiguous_functions: FxHashSet<&'a str>,
    /// Names of constructors in several datatypes or instances, for which Z3 rejects `(_ is name)`.
    pub ambiguous_testers: FxHashSet<&'a str>,
    /// The first of [`BV_TO_NAT_NAMES`] that the script has not declared.
    pub bv_to_nat: &'static str,
}

impl<'a> DeclaredNames<'a> {
    pub fn new(terms: &'a TermStore) -> DeclaredNames<'a> {
        let mut signatures: Vec<(&str, Vec<Sort>, Sort)> = Vec::new();
        for function in terms.iter_functions().map(|id| terms.get_function(id)) {
            let parameters =
                function.parameters.iter().map(|&parameter| terms.get_sort(parameter)).collect();
            signatures.push((&function.name, parameters, function.result_sort));
        }
        let mut constructor_names = FxHashSet::default();
        for (sort, datatype) in
            terms.sorts.iter_datatypes().filter(|(_, datatype)| !datatype.is_index_tuple)
        {
            for constructor in &datatype.constructors {
                let fields = &constructor.fields;
                signatures.push((
                    &constructor.name,
                    fields.iter().map(|field| field.sort).collect(),
                    sort,
                ));
                signatures
                    .extend(fields.iter().map(|field| (&*field.name, vec![sort], field.sort)));
                constructor_names.insert(&*constructor.name);
            }
        }
        let macro_names: FxHashSet<&str> = terms.macro_names().iter().map(|name| &**name).collect();
        let mut declaration_counts = FxHashMap::<&str, usize>::default();
        let mut result_sorts = FxHashMap::default();
        let mut ambiguous_functions = FxHashSet::default();
        for (name, mut parameters, result_sort) in signatures {
            *declaration_counts.entry(name).or_default() += 1;
            // An Int argument also matches a Real parameter.
            for sort in &mut parameters {
                if *sort == Sort::REAL {
                    *sort = Sort::INT;
                }
            }
            let first_result_sort = *result_sorts.entry((name, parameters)).or_insert(result_sort);
            if first_result_sort != result_sort || macro_names.contains(name) {
                ambiguous_functions.insert(name);
            }
        }
        constructor_names.retain(|name| declaration_counts[name] > 1);
        let is_undeclared =
            |name: &&str| !declaration_counts.contains_key(name) && !macro_names.contains(name);
        let bv_to_nat = BV_TO_NAT_NAMES.into_iter().find(is_undeclared).unwrap_or("ubv_to_int");
        DeclaredNames { ambiguous_functions, ambiguous_testers: constructor_names, bv_to_nat }
    }
}
