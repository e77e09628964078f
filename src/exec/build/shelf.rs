//! Keeps the most recently used of some things that are costly to make, and has each made only once.

use std::sync::{Arc, Mutex};

use crate::exec::mutex::lock;

/// Whoever makes the thing holds the lock meanwhile, so that others wait for it.
pub type Place<T> = Arc<Mutex<Option<Arc<T>>>>;

pub struct Shelf<K, T> {
    /// Longest unused first, each with how often it has been asked for.
    places: Mutex<Vec<(K, Place<T>, usize)>>,
    most: usize,
}

impl<K: PartialEq, T> Shelf<K, T> {
    pub fn new(most: usize) -> Self {
        Self { places: Mutex::default(), most }
    }

    /// Also gives how often it has been asked for, this time included.
    pub fn place_of(&self, key: K) -> (Place<T>, usize) {
        let mut places = lock(&self.places);
        let known = places.iter().position(|(other, ..)| *other == key).map(|position| places.remove(position));
        let (key, place, requests) = known.unwrap_or((key, Place::default(), 0));
        places.push((key, place.clone(), requests + 1));
        let oldest = (places.len() > self.most).then(|| places.remove(0));
        // Dropping a thing may take a while, so it happens outside the lock.
        drop(places);
        drop(oldest);
        (place, requests + 1)
    }
}
