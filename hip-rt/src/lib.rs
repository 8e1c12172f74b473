//! A safe runtime for AMD's HIP: typed kernel launches and self-ordering streams.
