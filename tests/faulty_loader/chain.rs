//! `p_next` chains.

use ash::vk;
use std::ffi::c_void;

type Link = *mut vk::BaseOutStructure<'static>;

/// Each link of a chain, and the null that ends it.
unsafe fn links(chain: *const c_void) -> impl Iterator<Item = Link> {
    let first: Link = chain.cast_mut().cast();
    std::iter::successors(Some(first), |link| link.as_ref().map(|link| link.p_next))
}

pub unsafe fn kinds(chain: *const c_void) -> impl Iterator<Item = vk::StructureType> {
    links(chain).filter_map(|link| Some(link.as_ref()?.s_type))
}

/// The structure of type `T` in a chain.
pub unsafe fn chained<'a, T: vk::TaggedStructure>(chain: *const c_void) -> Option<&'a mut T> {
    links(chain)
        .find(|link| link.as_ref().map(|link| link.s_type) == Some(T::STRUCTURE_TYPE))
        .map(|link| &mut *link.cast())
}

/// A chain without some of its structures. The program gets it back whole when this is dropped.
pub struct Stripped {
    pub first: *mut c_void,
    /// Each link that was changed, with what followed it.
    cuts: Vec<(Link, Link)>,
}

impl Stripped {
    pub unsafe fn new(chain: *const c_void, unwanted: &[vk::StructureType]) -> Self {
        let wanted = |mut link: Link| {
            while !link.is_null() && unwanted.contains(&(*link).s_type) {
                link = (*link).p_next;
            }
            link
        };
        let first = wanted(chain.cast_mut().cast());
        let (mut link, mut cuts) = (first, Vec::new());
        while !link.is_null() {
            let following = wanted((*link).p_next);
            if following != (*link).p_next {
                cuts.push((link, std::mem::replace(&mut (*link).p_next, following)));
            }
            link = following;
        }
        let first = first.cast();
        Self { first, cuts }
    }
}

impl Drop for Stripped {
    fn drop(&mut self) {
        for &(link, following) in &self.cuts {
            // SAFETY: the chain outlives the call that it was passed to.
            unsafe { (*link).p_next = following };
        }
    }
}
