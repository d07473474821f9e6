//! Groups log entries into batches, each of which takes one round trip to the external solver.

use crate::script::command_log::CommandLog;

/// A batch and a request of at most this size each fit into the buffer of a pipe together.
pub const MAX_BATCH_BYTES: usize = 24 << 10;

#[derive(Default)]
pub struct CommandBatch {
    pub text: String,
    pub line_count: usize,
    entries: Vec<BatchEntry>,
}

/// The location of a log entry in a batch.
#[derive(Clone, Copy)]
pub struct BatchEntry {
    pub log_index: usize,
    /// The number of lines before the entry.
    pub start_line: usize,
}

impl CommandBatch {
    /// Returns a batch that closes `level_count` scopes.
    pub fn with_pop(level_count: usize) -> CommandBatch {
        let mut batch = CommandBatch::default();
        if level_count > 0 {
            batch.add_command(&format!("(pop {level_count})"));
        }
        batch
    }

    /// Returns the pending `pop` and the next unsent entries of `log`, and marks them as forwarded.
    pub fn take_from_log(log: &mut CommandLog) -> CommandBatch {
        let mut batch = CommandBatch::with_pop(std::mem::take(&mut log.pending_pop_count));
        while let Some(entry) = log.entries.get(log.forwarded_count)
            && (batch.entries.is_empty() || batch.text.len() + entry.text.len() < MAX_BATCH_BYTES)
        {
            let log_index = log.forwarded_count;
            batch.entries.push(BatchEntry { log_index, start_line: batch.line_count });
            batch.add_command(&entry.text);
            log.forwarded_count += 1;
        }
        batch
    }

    pub fn add_command(&mut self, command_text: &str) {
        self.line_count += memchr::memchr_iter(b'\n', command_text.as_bytes()).count() + 1;
        self.text.push_str(command_text);
        self.text.push('\n');
    }

    /// Returns the entry that contains the zero-based `line`. It defaults to the first entry, whose
    /// scope is the last to close.
    pub fn find_entry(&self, line: Option<usize>) -> Option<BatchEntry> {
        line.and_then(|line| self.entries.iter().rfind(|entry| entry.start_line <= line))
            .or(self.entries.first())
            .copied()
    }
}
