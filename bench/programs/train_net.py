"""Trains a small net with PyTorch on seeded data, and prints a digest of its predictions."""

import hashlib

import torch
from torch import nn

torch.manual_seed(1)
features = torch.randn(4096, 64)
labels = (features @ torch.randn(64, 10)).sin().argmax(dim=1)
net = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10))
for step in range(1000):
    batch = torch.randint(len(labels), (128,))
    net.zero_grad()
    nn.functional.cross_entropy(net(features[batch]), labels[batch]).backward()
    with torch.no_grad():  # torch.optim would take longer to import than the net takes to train
        for weights in net.parameters():
            weights.sub_(weights.grad, alpha=0.1)
scores = net(features).detach()
print(f"loss {nn.functional.cross_entropy(scores, labels):.6f}", hashlib.sha256(scores.numpy().tobytes()).hexdigest())
