//! JSON as aligned text. Every value passes through `printable`, since strangers write titles.

use std::io::Write;

use serde_json::Value;

use crate::text::printable;

#[derive(Default)]
pub struct Table(String);

impl Table {
    /// One line for each label whose JSON pointer leads to something.
    pub fn fields(&mut self, object: &Value, fields: &[(&str, &str)]) {
        for (label, pointer) in fields {
            self.field(label, &cell(object, pointer));
        }
    }

    pub fn field(&mut self, label: &str, shown: &str) {
        if !shown.is_empty() {
            self.0 += &format!("{label}\t{shown}\n");
        }
    }

    /// A heading, then one line for each item.
    pub fn rows(&mut self, items: &Value, columns: &[(&str, &str)]) {
        self.0 += &columns.iter().map(|(heading, _)| *heading).collect::<Vec<_>>().join("\t");
        self.0.push('\n');
        items.as_array().into_iter().flatten().for_each(|item| self.row(item, columns));
    }

    pub fn row(&mut self, item: &Value, columns: &[(&str, &str)]) {
        let cells: Vec<_> = columns.iter().map(|(_, pointer)| cell(item, pointer)).collect();
        self.0 += cells.join("\t").trim_end();
        self.0.push('\n');
    }

    /// Columns are aligned afresh after it.
    pub fn gap(&mut self) {
        self.0.push('\n');
    }

    pub fn print(self) -> std::io::Result<()> {
        let mut out = tabwriter::TabWriter::new(std::io::stdout().lock());
        out.write_all(self.0.as_bytes())?;
        out.flush()
    }
}

pub fn cell(object: &Value, pointer: &str) -> String {
    match object.pointer(pointer) {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => printable(text),
        Some(Value::Bool(is_so)) => if *is_so { "yes" } else { "no" }.into(),
        Some(Value::Array(items)) => items.iter().map(|item| cell(item, "")).collect::<Vec<_>>().join(", "),
        Some(other) => printable(&other.to_string()),
    }
}
