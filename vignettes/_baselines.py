"""The neural baselines of Zhang, Lin and Li, who give no sizes or training settings."""

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neural_network import BernoulliRBM
from torch import nn

HIDDEN = (64, 32)
N_STEPS, RBM_EPOCHS, BATCH_SIZE, LEARNING_RATE, DROPOUT = 400, 10, 64, 0.003, 0.5


class Network(ClassifierMixin, BaseEstimator):
    """A perceptron with two hidden ReLU layers, trained by Adam.

    With ``belief`` it is a deep belief network: the layers are logistic, and start from a
    stack of restricted Boltzmann machines.
    """

    def __init__(self, dropout=0.0, belief=False, random_state=0):
        self.dropout = dropout
        self.belief = belief
        self.random_state = random_state

    def fit(self, X, y):
        self.classes_, codes = np.unique(y, return_inverse=True)
        inputs, codes = _tensor(X), torch.tensor(codes)
        with torch.random.fork_rng():
            torch.manual_seed(self.random_state)
            self.network_ = self._start(np.asarray(X))
            optimiser = torch.optim.Adam(self.network_.parameters(), LEARNING_RATE, fused=True)
            for rows in torch.randint(len(codes), (N_STEPS, BATCH_SIZE)):
                optimiser.zero_grad()
                nn.functional.cross_entropy(self.network_(inputs[rows]), codes[rows]).backward()
                optimiser.step()
        return self

    def predict_proba(self, X):
        return self.network_.eval()(_tensor(X)).double().softmax(1).detach().numpy()

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _start(self, X):
        layers, width = [], X.shape[1]
        for size in HIDDEN:
            linear, width = nn.Linear(width, size), size
            if self.belief:
                rbm = BernoulliRBM(
                    size, learning_rate=0.01, n_iter=RBM_EPOCHS, random_state=self.random_state
                )
                X = rbm.fit_transform(X)
                linear.weight.data = _tensor(rbm.components_)
                linear.bias.data = _tensor(rbm.intercept_hidden_)
            layers += [linear, nn.Sigmoid() if self.belief else nn.ReLU(), nn.Dropout(self.dropout)]
        return nn.Sequential(*layers, nn.Linear(width, len(self.classes_)))


def _tensor(values):
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32)
