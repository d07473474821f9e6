//! Interned sorts. Each instance of a parametric datatype is a distinct sort.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sort(u32);

impl Sort {
    pub const BOOL: Sort = Sort(0);
    pub const INT: Sort = Sort(1);
    pub const REAL: Sort = Sort(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_arithmetic(self) -> bool {
        self == Sort::INT || self == Sort::REAL
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SortKind {
    Bool,
    Int,
    Real,
    BitVec(u32),
    /// The index sort and the element sort.
    Array(Sort, Sort),
    /// An index into the datatype table; see [`SortStore::get_datatype`].
    Datatype(u32),
}

/// Identifies a constructor by its datatype `sort` and its `index` in the declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConstructorId {
    pub sort: Sort,
    pub index: u16,
}

#[derive(Clone, Debug)]
pub struct Datatype {
    pub name: Arc<str>,
    /// The sort arguments that instantiate the datatype's parameters.
    pub arguments: Vec<Sort>,
    pub constructors: Vec<Constructor>,
    /// Whether this is the index tuple of a multi-index array. Its component sorts are `arguments`.
    pub is_index_tuple: bool,
}

#[derive(Clone, Debug)]
pub struct Constructor {
    pub name: Arc<str>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Arc<str>,
    pub sort: Sort,
}

#[derive(Clone, Debug)]
pub struct SortStore {
    kinds: Vec<SortKind>,
    unique_table: FxHashMap<SortKind, Sort>,
    datatypes: Vec<Arc<Datatype>>,
    index_tuples: FxHashMap<Vec<Sort>, Sort>,
}

impl Default for SortStore {
    fn default() -> SortStore {
        let kinds = vec![SortKind::Bool, SortKind::Int, SortKind::Real];
        SortStore {
            kinds,
            unique_table: FxHashMap::default(),
            datatypes: Vec::new(),
            index_tuples: FxHashMap::default(),
        }
    }
}

impl SortStore {
    pub fn get_kind(&self, sort: Sort) -> SortKind {
        self.kinds[sort.index()]
    }

    pub fn make_bv_sort(&mut self, width: u32) -> Sort {
        self.intern_sort(SortKind::BitVec(width))
    }

    pub fn make_array_sort(&mut self, index: Sort, element: Sort) -> Sort {
        self.intern_sort(SortKind::Array(index, element))
    }

    /// Returns a new datatype sort. Its constructors, which may refer to it, are set by
    /// [`SortStore::define_datatype`].
    pub fn declare_datatype(&mut self, name: Arc<str>, arguments: Vec<Sort>) -> Sort {
        self.add_datatype(Datatype {
            name,
            arguments,
            constructors: Vec::new(),
            is_index_tuple: false,
        })
    }

    /// Returns the index sort of a multi-index array whose indices have the sorts `components`.
    pub fn make_index_tuple(&mut self, components: &[Sort]) -> Sort {
        if let Some(&cached) = self.index_tuples.get(components) {
            return cached;
        }
        let name: Arc<str> = "index".into();
        let fields = components.iter().map(|&sort| Field { name: name.clone(), sort }).collect();
        let constructors = vec![Constructor { name: name.clone(), fields }];
        let arguments = components.to_vec();
        let sort =
            self.add_datatype(Datatype { name, arguments, constructors, is_index_tuple: true });
        self.index_tuples.insert(components.to_vec(), sort);
        sort
    }

    /// Returns the component sorts if `sort` was created by [`SortStore::make_index_tuple`].
    #[inline]
    pub fn get_index_components(&self, sort: Sort) -> Option<&[Sort]> {
        self.get_datatype(sort)
            .filter(|datatype| datatype.is_index_tuple)
            .map(|datatype| &datatype.arguments[..])
    }

    fn add_datatype(&mut self, datatype: Datatype) -> Sort {
        self.datatypes.push(Arc::new(datatype));
        self.intern_sort(SortKind::Datatype(self.datatypes.len() as u32 - 1))
    }

    /// Sets the `constructors` of the declared datatype `sort`.
    pub fn define_datatype(&mut self, sort: Sort, constructors: Vec<Constructor>) {
        let SortKind::Datatype(index) = self.get_kind(sort) else {
            unreachable!("expected a datatype sort, got {sort:?}")
        };
        Arc::make_mut(&mut self.datatypes[index as usize]).constructors = constructors;
    }

    pub fn get_bv_width(&self, sort: Sort) -> Option<u32> {
        match self.get_kind(sort) {
            SortKind::BitVec(width) => Some(width),
            _ => None,
        }
    }

    pub fn get_datatype(&self, sort: Sort) -> Option<&Datatype> {
        match self.get_kind(sort) {
            SortKind::Datatype(index) => Some(&self.datatypes[index as usize]),
            _ => None,
        }
    }

    pub fn iter_datatypes(&self) -> impl Iterator<Item = (Sort, &Datatype)> {
        (0..self.kinds.len() as u32).filter_map(|id| Some((Sort(id), self.get_datatype(Sort(id))?)))
    }

    /// Yields the constructors of `sort`, or nothing if it is not a datatype.
    pub fn iter_constructors(
        &self,
        sort: Sort,
    ) -> impl ExactSizeIterator<Item = ConstructorId> + use<> {
        let count = self.get_datatype(sort).map_or(0, |datatype| datatype.constructors.len());
        (0..count as u16).map(move |index| ConstructorId { sort, index })
    }

    pub fn get_constructor(&self, constructor: ConstructorId) -> &Constructor {
        &self
            .get_datatype(constructor.sort)
            .expect("constructor.sort must be a datatype")
            .constructors[usize::from(constructor.index)]
    }

    /// Returns `sort` and, transitively, its field, index and element sorts, in breadth-first
    /// order.
    pub fn collect_component_sorts(&self, sort: Sort) -> Vec<Sort> {
        let mut components = vec![sort];
        let mut visited = FxHashSet::from_iter([sort]);
        let mut next_index = 0;
        while let Some(&parent) = components.get(next_index) {
            next_index += 1;
            components.extend(
                self.collect_child_sorts(parent).into_iter().filter(|&child| visited.insert(child)),
            );
        }
        components
    }

    /// Returns whether `sort` or one of its component sorts is an array.
    pub fn contains_array(&self, sort: Sort) -> bool {
        let is_array = |component: Sort| matches!(self.get_kind(component), SortKind::Array(..));
        match self.get_kind(sort) {
            SortKind::Datatype(_) => self.collect_component_sorts(sort).into_iter().any(is_array),
            _ => is_array(sort),
        }
    }

    /// Returns whether a value of `sort` can contain another value of `sort`.
    pub fn is_recursive(&self, sort: Sort) -> bool {
        self.collect_child_sorts(sort)
            .into_iter()
            .any(|component| self.collect_component_sorts(component).contains(&sort))
    }

    pub fn has_recursive_component(&self, sort: Sort) -> bool {
        self.collect_component_sorts(sort).into_iter().any(|component| self.is_recursive(component))
    }

    /// Returns the number of values of `sort`, or `None` if it is infinite or exceeds `u64`.
    pub fn compute_cardinality(&self, sort: Sort) -> Option<u64> {
        self.compute_nested_cardinality(sort, &mut Vec::new())
    }

    /// `ancestors` is the stack of enclosing datatypes, which detects recursion.
    fn compute_nested_cardinality(&self, sort: Sort, ancestors: &mut Vec<Sort>) -> Option<u64> {
        match self.get_kind(sort) {
            SortKind::Bool => Some(2),
            SortKind::Int | SortKind::Real => None,
            SortKind::BitVec(width) => 1u64.checked_shl(width),
            SortKind::Array(index, element) => {
                match self.compute_nested_cardinality(element, ancestors)? {
                    1 => Some(1),
                    element_count => element_count.checked_pow(
                        self.compute_nested_cardinality(index, ancestors)?.try_into().ok()?,
                    ),
                }
            }
            SortKind::Datatype(_) if ancestors.contains(&sort) => None,
            SortKind::Datatype(_) => {
                ancestors.push(sort);
                let cardinality =
                    self.iter_constructors(sort).try_fold(0u64, |sum, constructor| {
                        let mut fields = self.get_constructor(constructor).fields.iter();
                        sum.checked_add(fields.try_fold(1u64, |product, field| {
                            product.checked_mul(
                                self.compute_nested_cardinality(field.sort, ancestors)?,
                            )
                        })?)
                    });
                ancestors.pop();
                cardinality
            }
        }
    }

    /// Returns the root constructor of a finite value of `sort`, or `None` if `sort` is not
    /// well-founded. Computes the inhabited sorts as a least fixpoint.
    pub fn find_base_constructor(&self, sort: Sort) -> Option<ConstructorId> {
        let components = self.collect_component_sorts(sort);
        let mut inhabited = FxHashSet::default();
        loop {
            let is_inhabited = |component: Sort| inhabited.contains(&component);
            let find_inhabited_constructor = |component: Sort| {
                self.iter_constructors(component).find(|&constructor| {
                    self.get_constructor(constructor)
                        .fields
                        .iter()
                        .all(|field| is_inhabited(field.sort))
                })
            };
            if let Some(constructor) = find_inhabited_constructor(sort) {
                return Some(constructor);
            }
            let is_newly_inhabited = |&component: &Sort| match self.get_kind(component) {
                _ if is_inhabited(component) => false,
                SortKind::Array(_, element) => is_inhabited(element),
                SortKind::Datatype(_) => find_inhabited_constructor(component).is_some(),
                _ => true,
            };
            let newly_inhabited: Vec<Sort> =
                components.iter().copied().filter(is_newly_inhabited).collect();
            if newly_inhabited.is_empty() {
                return None;
            }
            inhabited.extend(newly_inhabited);
        }
    }

    fn collect_child_sorts(&self, sort: Sort) -> Vec<Sort> {
        match self.get_kind(sort) {
            SortKind::Array(index, element) => vec![index, element],
            _ => {
                let fields = self
                    .iter_constructors(sort)
                    .flat_map(|constructor| &self.get_constructor(constructor).fields);
                fields.map(|field| field.sort).collect()
            }
        }
    }

    fn intern_sort(&mut self, kind: SortKind) -> Sort {
        *self.unique_table.entry(kind).or_insert_with(|| {
            self.kinds.push(kind);
            Sort(self.kinds.len() as u32 - 1)
        })
    }

    pub(super) fn len(&self) -> usize {
        self.kinds.len()
    }

    pub(super) fn truncate(&mut self, len: usize) {
        for kind in self.kinds.drain(len..) {
            self.unique_table.remove(&kind);
            if matches!(kind, SortKind::Datatype(_))
                && let Some(tuple) = self.datatypes.pop().filter(|datatype| datatype.is_index_tuple)
            {
                self.index_tuples.remove(&tuple.arguments);
            }
        }
    }
}
