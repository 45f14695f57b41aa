//! Arguments as a document writes them, and their values once variables are known.

use graphql_parser::query::Value as Literal;
use serde_json::Value;

use crate::policy::Denial;

/// A large variable that is used many times must not multiply into memory.
const MAX_BOUND_BYTES: usize = 128 << 20;
const BYTES_PER_VALUE: usize = 64;

#[derive(Debug)]
pub enum Template {
    Fixed(Value),
    Variable(String),
    List(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    /// `strings` are the lexer's, which the parsed literals only point to.
    pub fn new<'d>(literal: &Literal<'d, &'d str>, strings: &[String]) -> Self {
        match literal {
            Literal::Variable(name) => Self::Variable((*name).to_owned()),
            Literal::List(items) => Self::List(items.iter().map(|item| Self::new(item, strings)).collect()),
            Literal::Object(fields) => Self::object(fields.iter().map(|(key, value)| (*key, value)), strings),
            Literal::String(index) => {
                Self::Fixed(index.parse().ok().and_then(|index: usize| strings.get(index).cloned()).into())
            }
            Literal::Enum(name) => Self::Fixed((*name).into()),
            Literal::Int(number) => Self::Fixed(number.as_i64().into()),
            Literal::Float(number) => Self::Fixed((*number).into()),
            Literal::Boolean(flag) => Self::Fixed((*flag).into()),
            Literal::Null => Self::Fixed(Value::Null),
        }
    }

    pub fn object<'l, 'd: 'l>(
        fields: impl Iterator<Item = (&'d str, &'l Literal<'d, &'d str>)>,
        strings: &[String],
    ) -> Self {
        Self::Object(fields.map(|(key, value)| (key.to_owned(), Self::new(value, strings))).collect())
    }
}

pub struct Binder<'b> {
    pub variables: &'b Value,
    /// The operation's variables, with their defaults.
    pub declared: &'b [(String, Option<Template>)],
    pub spent: usize,
}

impl Binder<'_> {
    pub fn bind(&mut self, template: &Template) -> Result<Value, Denial> {
        Ok(self.bind_present(template)?.unwrap_or_default())
    }

    /// Nothing for a variable with neither value nor default: its field then counts as left out.
    fn bind_present(&mut self, template: &Template) -> Result<Option<Value>, Denial> {
        Ok(Some(match template {
            Template::Fixed(value) => self.copy(value)?,
            Template::Variable(name) => {
                let declared = self.declared.iter().find(|(declared, _)| declared == name);
                let (_, default) = declared
                    .ok_or_else(|| Denial::malformed(format!("the variable ${name} is not declared")))?;
                match (self.variables.get(name), default) {
                    (Some(value), _) => self.copy(value)?,
                    // A default holds no variables, which `declared: &[]` enforces.
                    (None, Some(default)) => {
                        let mut constant = Binder { declared: &[], ..*self };
                        let value = constant.bind(default)?;
                        self.spent = constant.spent;
                        value
                    }
                    (None, None) => return Ok(None),
                }
            }
            Template::List(items) => items.iter().map(|item| self.bind(item)).collect::<Result<_, _>>()?,
            Template::Object(fields) => {
                let mut object = serde_json::Map::new();
                for (key, field) in fields {
                    object.extend(self.bind_present(field)?.map(|value| (key.clone(), value)));
                }
                Value::Object(object)
            }
        }))
    }

    fn copy(&mut self, value: &Value) -> Result<Value, Denial> {
        self.spent += weight(value);
        if self.spent > MAX_BOUND_BYTES {
            return Err(Denial::too_large(
                "the size of the arguments, with variables filled in,",
                MAX_BOUND_BYTES,
            ));
        }
        Ok(value.clone())
    }
}

fn weight(value: &Value) -> usize {
    BYTES_PER_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(key, field)| key.len() + weight(field)).sum(),
            _ => 0,
        }
}
