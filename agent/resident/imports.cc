#include "agent/resident/imports.h"
namespace belay::resident {}
