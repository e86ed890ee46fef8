// Modules, their functional forms, initialisation and gradient clipping.
#pragma once

#include "wick/nn/activations.h"
#include "wick/nn/containers.h"
#include "wick/nn/init.h"
#include "wick/nn/layers.h"
#include "wick/nn/losses.h"
#include "wick/nn/recurrent.h"
#include "wick/nn/utils.h"
#include "wick/tensors.h"
