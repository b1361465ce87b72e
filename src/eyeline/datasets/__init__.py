"""Labelled data in every form, as clips that training, adaptation and evaluation share."""
