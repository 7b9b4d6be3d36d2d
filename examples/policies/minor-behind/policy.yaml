name: minor-behind
kind: strategy
language: js
