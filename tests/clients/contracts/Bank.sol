// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Bank {
    mapping(address => uint) balance;

    function deposit(uint amount) public { require(amount < 1000); balance[msg.sender] += amount; }

    function transfer(address to, uint amount) public {
        uint before = balance[msg.sender] + balance[to];
        require(to != msg.sender && balance[msg.sender] >= amount);
        balance[msg.sender] -= amount;
        balance[to] += amount;
        assert(balance[msg.sender] + balance[to] == before); // holds
    }

    function mint(address to, uint amount) public {
        uint before = balance[msg.sender];
        balance[to] += amount;
        assert(balance[msg.sender] == before); // fails
    }
}
