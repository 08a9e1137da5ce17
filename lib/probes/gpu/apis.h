/* The GPU APIs, best first for a GPU that several of them see. The daemon needs just the names. */
#pragma once

/* A build for one machine may define a shorter list, and needs only those APIs' headers. */
#if !defined GPU_APIS && defined __APPLE__
#define GPU_APIS(API) API(metal)
#elif !defined GPU_APIS
#define GPU_APIS(API) API(cuda) API(metal) API(vulkan) API(opencl)
#endif
