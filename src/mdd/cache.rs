//! The computed table: a lossy, two-way set-associative cache of operation results. It doubles its
//! capacity when the eviction count exceeds half the bucket count.

use super::Node;
use crate::limits::Budget;

const INITIAL_CAPACITY: usize = 1 << 9;

/// The first operand, which is never [`Node::EMPTY`], and two caller-defined words.
type CacheKey = (Node, u32, u32);

#[derive(Clone, Copy)]
pub(super) struct CacheEntry {
    pub key: CacheKey,
    pub result: Node,
}

impl CacheEntry {
    #[inline]
    pub fn get_operand(&self) -> Node {
        self.key.0
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        self.get_operand() == Node::EMPTY
    }
}

/// Marks an unused slot: no key has [`Node::EMPTY`] as its first operand.
const VACANT_ENTRY: CacheEntry = CacheEntry { key: (Node::EMPTY, 0, 0), result: Node::EMPTY };

/// Two entries, the most recently inserted first.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Bucket([CacheEntry; 2]);

#[derive(Clone)]
pub struct OperationCache {
    buckets: Vec<Bucket>,
    /// The number of evictions since the last resize or [`OperationCache::retain`].
    eviction_count: usize,
}

impl Default for OperationCache {
    fn default() -> OperationCache {
        OperationCache {
            buckets: vec![Bucket([VACANT_ENTRY; 2]); INITIAL_CAPACITY / 2],
            eviction_count: 0,
        }
    }
}

impl OperationCache {
    /// Returns the cached result for `key`, if any.
    #[inline]
    pub fn get(&self, key: CacheKey) -> Option<Node> {
        let Bucket(entries) = &self.buckets[self.get_bucket_index(key)];
        entries.iter().find(|entry| entry.key == key).map(|entry| entry.result)
    }

    /// Caches `result` under `key`. The table grows only within the memory limit of `budget`.
    #[inline]
    pub fn insert(&mut self, key: CacheKey, result: Node, budget: &Budget) {
        self.insert_entry(CacheEntry { key, result });
        if self.eviction_count > self.buckets.len() / 2 {
            self.grow_table(budget);
        }
    }

    pub(super) fn iter_entries(&self) -> impl Iterator<Item = &CacheEntry> {
        self.buckets.iter().flat_map(|bucket| &bucket.0).filter(|entry| !entry.is_vacant())
    }

    /// Retains the entries whose two caller-defined key words satisfy `predicate`.
    pub fn retain_by_key(&mut self, predicate: impl Fn(u32, u32) -> bool) {
        self.retain(|entry| predicate(entry.key.1, entry.key.2));
    }

    pub(super) fn retain(&mut self, predicate: impl Fn(&CacheEntry) -> bool) {
        for Bucket(entries) in &mut self.buckets {
            *entries = match entries.each_ref().map(&predicate) {
                [true, true] => continue,
                [true, false] => [entries[0], VACANT_ENTRY],
                [false, true] => [entries[1], VACANT_ENTRY],
                [false, false] => [VACANT_ENTRY; 2],
            };
        }
        self.eviction_count = 0;
    }

    #[inline]
    fn insert_entry(&mut self, entry: CacheEntry) {
        let index = self.get_bucket_index(entry.key);
        let Bucket(entries) = &mut self.buckets[index];
        self.eviction_count += usize::from(!entries[1].is_vacant());
        *entries = [entry, entries[0]];
    }

    /// Doubles the capacity and rehashes, unless that would exceed the memory limit of `budget`.
    #[cold]
    fn grow_table(&mut self, budget: &Budget) {
        let table_bytes = size_of_val(&self.buckets[..]);
        if table_bytes < 1 << 20 || budget.reserve_memory(8 * table_bytes).is_ok() {
            let new_buckets = vec![Bucket([VACANT_ENTRY; 2]); 2 * self.buckets.len()];
            let old_buckets = std::mem::replace(&mut self.buckets, new_buckets);
            for &entry in old_buckets.iter().flat_map(|bucket| bucket.0.iter().rev()) {
                if !entry.is_vacant() {
                    self.insert_entry(entry);
                }
            }
        }
        self.eviction_count = 0;
    }

    #[inline]
    fn get_bucket_index(&self, (node, first_word, second_word): CacheKey) -> usize {
        let packed = u64::from(node.0) << 32 | u64::from(first_word);
        let hash = (packed ^ u64::from(second_word).wrapping_mul(0xD6E8_FEB8_6659_FD93))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (hash >> (64 - self.buckets.len().trailing_zeros())) as usize
    }
}
