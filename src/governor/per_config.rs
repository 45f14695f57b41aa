//! Something costly that follows from the configuration, made again after a reload.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::Config;

pub struct PerConfig<T>(Mutex<Option<(Arc<Config>, Arc<T>)>>);

impl<T> Default for PerConfig<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> PerConfig<T> {
    /// A failure is not kept, so the next call tries again.
    pub fn get(
        &self,
        config: Arc<Config>,
        make: impl FnOnce(&Config) -> anyhow::Result<T>,
    ) -> anyhow::Result<Arc<T>> {
        let mut kept = self.0.lock();
        if let Some((_, value)) = kept.as_ref().filter(|(source, _)| Arc::ptr_eq(source, &config)) {
            return Ok(value.clone());
        }
        let value = Arc::new(make(&config)?);
        *kept = Some((config, value.clone()));
        Ok(value)
    }
}
