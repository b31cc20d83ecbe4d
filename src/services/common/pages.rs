//! A list that a caller has been allowed to read, and whose pages are read on demand.
//!
//! An answer in JSON reads one page, and an export reads them all. Both see the same filter and the same present time.

use futures_util::{FutureExt, future::LocalBoxFuture};

use super::{
    error::Result,
    paging::{List, Paging},
};

pub struct Pages<T> {
    reader: Box<dyn ReadPage<T>>,
    /// Whether even one page may take long, so that it has to be read in a work pool.
    pub slow: bool,
}

impl<T: 'static> Pages<T> {
    pub fn new(read: impl AsyncFn(&Paging) -> Result<List<T>> + Send + 'static) -> Self {
        Self { reader: Box::new(read), slow: false }
    }

    pub fn slow(self) -> Self {
        Self { slow: true, ..self }
    }

    pub async fn read(&self, paging: &Paging) -> Result<List<T>> {
        self.reader.read(paging).await
    }

    pub fn map<U: 'static>(self, convert: impl Fn(T) -> U + Send + 'static) -> Pages<U> {
        let slow = self.slow;
        Pages { slow, ..Pages::new(async move |paging| Ok(self.read(paging).await?.map(&convert))) }
    }

    /// A page may then be short, or empty, without being the last.
    pub fn filter(self, keep: impl Fn(&T) -> bool + Send + 'static) -> Self {
        let slow = self.slow;
        let read = async move |paging: &Paging| {
            let mut list = self.read(paging).await?;
            list.items.retain(&keep);
            Ok(list)
        };
        Self { slow, ..Self::new(read) }
    }
}

/// An async closure cannot be boxed directly.
trait ReadPage<T>: Send {
    fn read<'a>(&'a self, paging: &'a Paging) -> LocalBoxFuture<'a, Result<List<T>>>;
}

impl<T, F: AsyncFn(&Paging) -> Result<List<T>> + Send> ReadPage<T> for F {
    fn read<'a>(&'a self, paging: &'a Paging) -> LocalBoxFuture<'a, Result<List<T>>> {
        async move { self(paging).await }.boxed_local()
    }
}
