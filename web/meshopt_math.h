// The meshopt crate brings its own <math.h> for wasm32, and in 0.7.0 that lacks these. Rust's runtime defines them.
#ifdef __cplusplus
extern "C" {
float ceilf(float);
float cosf(float);
float floorf(float);
float frexpf(float, int *);
float ldexpf(float, int);
float log2f(float);
}
#endif
