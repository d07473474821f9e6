//! A direct-mapped cache from short words to tokens. A hit bypasses the lexer and the symbol table.
//!
//! A word is the text before the next space, line break or parenthesis. Invariant: a word is cached
//! only if the lexer produced exactly one token for it, so a hit equals the lexer's result.

use super::lexer::Token;

/// A word's bytes, padded with zeros.
type CacheKey = u128;

/// The initial capacity. The table grows on demand, so that small scripts and solver responses do
/// not allocate a large one.
const MIN_SLOT_COUNT: usize = 1 << 6;
const MAX_SLOT_COUNT: usize = 1 << 15;
const EMPTY_SLOT: (CacheKey, Token) = (CacheKey::MAX, Token::Open);

pub struct TokenCache {
    slots: Vec<(CacheKey, Token)>,
    insertion_count: usize,
}

impl Default for TokenCache {
    fn default() -> TokenCache {
        TokenCache { slots: vec![EMPTY_SLOT; MIN_SLOT_COUNT], insertion_count: 0 }
    }
}

impl TokenCache {
    /// Returns the token at the start of `text` and its length in bytes, if it is cached.
    #[inline(always)]
    pub fn find_token(&self, text: &[u8]) -> Option<(Token, usize)> {
        let (key, length) = compute_prefix_key(text)?;
        let (cached_key, token) = self.slots[self.get_slot_index(key)];
        (cached_key == key).then_some((token, length))
    }

    /// Caches `token` for the first `length` bytes of `text`, if they are exactly one short word.
    pub fn insert_token(&mut self, text: &[u8], length: usize, token: Token) {
        let Some((key, _)) =
            compute_prefix_key(text).filter(|&(_, word_length)| word_length == length)
        else {
            return;
        };
        self.insertion_count += 1;
        if self.insertion_count > self.slots.len() && self.slots.len() < MAX_SLOT_COUNT {
            self.slots = vec![EMPTY_SLOT; self.slots.len() * 8];
        }
        let slot_index = self.get_slot_index(key);
        self.slots[slot_index] = (key, token);
    }

    #[inline(always)]
    fn get_slot_index(&self, key: CacheKey) -> usize {
        let folded_key = key as u64 ^ ((key >> 64) as u64).rotate_left(29);
        (folded_key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 49) as usize & (self.slots.len() - 1)
    }
}

/// Returns the key and the length of the first word of `text`, if it is shorter than a key.
#[inline(always)]
fn compute_prefix_key(text: &[u8]) -> Option<(CacheKey, usize)> {
    const LOW_BITS: CacheKey = CacheKey::MAX / 0xFF;
    let bytes = CacheKey::from_le_bytes(*text.first_chunk()?);
    // The lowest set bit marks the first byte less than '*', a range that includes all whitespace
    // and parentheses. The loop skips the few symbol characters in that range.
    let mut delimiter_mask =
        !((bytes | LOW_BITS << 7) - LOW_BITS * CacheKey::from(b'*')) & !bytes & LOW_BITS << 7;
    while delimiter_mask != 0 {
        let length = delimiter_mask.trailing_zeros() as usize / 8;
        match text[length] {
            b' ' | b'\n' | b'(' | b')' => return Some((bytes & ((1 << (8 * length)) - 1), length)),
            b'!' | b'#' | b'$' | b'%' | b'&' => delimiter_mask &= delimiter_mask - 1,
            _ => break,
        }
    }
    None
}
