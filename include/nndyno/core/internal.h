#pragma once

// Marks what a release installed by accident. It keeps working, but it serves nndyno's own code and will not grow.
#ifdef NNDYNO_BUILDING
#define NNDYNO_INTERNAL
#else
#define NNDYNO_INTERNAL [[deprecated("this is internal to nndyno")]]
#endif
