//! Interning of symbols and keywords.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::ast::Symbol;

/// Maps names to consecutive [`Symbol`] indices, and back.
#[derive(Clone, Default)]
pub(super) struct SymbolTable {
    names: Vec<Arc<str>>,
    symbols: HashTable<Symbol>,
}

impl SymbolTable {
    #[inline]
    pub fn get_name(&self, symbol: Symbol) -> &Arc<str> {
        &self.names[symbol.0 as usize]
    }

    pub fn get_symbol_count(&self) -> usize {
        self.names.len()
    }

    #[inline]
    pub fn find_symbol(&self, name: &[u8]) -> Option<Symbol> {
        let has_name = |&symbol: &Symbol| self.get_name(symbol).as_bytes() == name;
        self.symbols.find(FxBuildHasher.hash_one(name), has_name).copied()
    }

    /// Returns the symbol of `name`, which is added if it is new.
    #[inline]
    pub fn intern_name(&mut self, name: &[u8]) -> Symbol {
        self.find_symbol(name).unwrap_or_else(|| self.add_symbol(name))
    }

    fn add_symbol(&mut self, name: &[u8]) -> Symbol {
        let symbol = Symbol(self.names.len() as u32);
        self.names.push(String::from_utf8_lossy(name).into());
        let hash_symbol =
            |symbol: &Symbol| FxBuildHasher.hash_one(self.names[symbol.0 as usize].as_bytes());
        self.symbols.insert_unique(hash_symbol(&symbol), symbol, hash_symbol);
        symbol
    }
}
